from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from convpgds.errors import UserError
from tests.text.reading import CASES, read

TURNS = [
    ("Tea & cake\nare good.", "Ann Lee", "00:00:01"),
    ("No.", "Bo", "00:00:09"),
    ("Never.", "Bo", "01:02:03"),
]
TIMES = ["00:00:01", "00:00:04", "00:00:09", "01:02:03"]


def talk(path, **options):
    documents, warnings = read(path, group="speaker", time="time", **options)
    assert not warnings
    return [(each.text, each.columns["speaker"], each.columns["time"]) for each in documents]


def cues(texts, point="."):
    return "".join(
        f"{number}\n{time}{point}000 --> {time}{point}900\n{text}\n\n"
        for number, (time, text) in enumerate(zip(TIMES, texts, strict=True), 1)
    )


VOICES = ["<v Ann Lee>Tea &amp; cake</v>", "<v Ann Lee>are good.", "<v Bo>No.", "<v Bo>Never."]
NAMED = ["Ann Lee: Tea & cake", "Ann Lee: are good.", "Bo: No.", "Bo: Never."]
SPARSE = ["{\\an8}[Ann Lee]: Tea & cake", "<i>are good.</i>", "[Bo]: No.", "Never."]
TRANSCRIPTS = {
    "teams.vtt": f"WEBVTT\n\nNOTE no talk\n\n{cues(VOICES)}",
    "zoom.vtt": f"\ufeffWEBVTT\n\n{cues(NAMED)}".replace("\n", "\r\n"),
    "whisper.srt": f"\n{cues(SPARSE, ',')}".encode("utf-16"),
}


@pytest.mark.parametrize("name", TRANSCRIPTS)
def test_a_transcript_gives_turns_with_speakers_and_times(write, name):
    assert talk(write(name, TRANSCRIPTS[name])) == TURNS


def test_rolling_captions_count_once_and_a_colon_names_nobody(write):
    path = write("a.vtt", "WEBVTT\n\n" + cues(["one", "one\ntwo", "Note: three", "four"]))
    assert talk(path) == [("one\ntwo\nNote: three", None, TIMES[0]), ("four", None, TIMES[3])]


def test_a_folder_of_transcripts_names_each_turns_file(write, tmp_path):
    for name, content in TRANSCRIPTS.items():
        write(f"in/{name}", content)
    documents, warnings = read(tmp_path / "in", group="file")
    assert [each.columns["file"] for each in documents] == sorted([*TRANSCRIPTS] * 3)
    assert not warnings


def test_androids_export_gives_messages():
    messages = talk("whatsapp_android.txt")
    assert len(messages) == 75
    assert messages[0][0].endswith("locked?\nIt is the update that was reset, not the username.")
    assert messages[1] == ("", "Bob Sample", "05/01/2023 16:51")
    assert not any("omitted" in text for text, _, _ in messages)
    assert len(read("whatsapp_android.txt", rules=2)[0]) == 87
    assert len(read("whatsapp_android.txt", format="text")[0]) == 87


CHATS = {
    "3/15/24 6:30 PM": (
        "3/15/24, 6:30\u202fPM - Messages and calls are end-to-end encrypted.\n"
        '3/15/24, 6:30\u202fPM - Ann created group "Plan: B"\n'
        "3/15/24, 6:30\u202fPM - Ann: Note: tea\nand cake <This message was edited>\n"
        "3/15/24, 6:30\u202fPM - +1 555: IMG-20240315-WA0001.jpg (file attached)\nLook\n"
        "3/15/24, 6:30\u202fPM - Ann: This message was deleted\n"
    ),
    "15.03.24 18:30:05": (
        "[15.03.24, 18:30:05] ~\u202fAnn: Note: tea\r\nand cake \u200e<Bearbeitet.>\r\n"
        "[15.03.24, 18:30:05] \u202a+1\xa0555\u202c: Look\r\n"
        "\u200e[15.03.24, 18:30:05] Ann: \u200eBild weggelassen\r\n"
    ),
}


@pytest.mark.parametrize("time", CHATS)
def test_both_phones_give_the_same_messages_zipped_or_not(write, tmp_path, time):
    expected = [("Note: tea\nand cake", "Ann", time), ("Look", "+1 555", time), ("", "Ann", time)]
    with ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("sent.txt", "A file that was sent")
        archive.writestr("_chat.txt", CHATS[time])
    assert talk(write("in/_chat.txt", CHATS[time])) == expected
    assert talk(tmp_path / "in") == talk(tmp_path / "a.zip") == expected


@pytest.mark.parametrize(
    "lines",
    [
        ["2024-03-15 10:00:00 - ERROR: disk full"],
        ["[2024-03-15 10:00:00] app.ERROR: disk full"] * 3 + ["[2024-03-15 10:00:01] started"],
        ["15/03/2024 10:00 - Saw the nurse", "16/03/2024 11:00 - Slept badly: again"],
    ],
)
def test_a_log_or_a_diary_is_no_chat(write, tmp_path, lines):
    assert [each.text for each in read(write("in/a.txt", "\n".join(lines)))[0]] == lines
    assert [each.text for each in read(tmp_path / "in")[0]] == ["\n".join(lines)]


def test_a_renamed_export_is_a_chat(write):
    path = write("family.txt", (CASES / "whatsapp_android.txt").read_bytes())
    assert talk(path) == talk("whatsapp_android.txt")


def test_a_clause_before_a_colon_stays_and_a_cue_may_hold_two_voices(write):
    texts = ["Here is the thing: we left", "and came", "back", "later"]
    assert talk(write("a.srt", cues(texts, ",")))[0] == ("\n".join(texts[:3]), None, TIMES[0])
    path = write("a.vtt", "WEBVTT\n\n" + cues(["<v Ann>Hi</v>\n<v Bo>Hello</v>", "", "", ""]))
    assert talk(path) == [("Hi", "Ann", TIMES[0]), ("Hello", "Bo", TIMES[0])]


def test_a_damaged_transcript_or_cue_is_named_and_the_rest_go_on(write, tmp_path):
    write("in/a.vtt", TRANSCRIPTS["teams.vtt"].replace("03.000", "03,000"))
    write("in/silence.srt", "")
    documents, warnings = read(tmp_path / "in")
    assert [each.text for each in documents] == [text for text, _, _ in TURNS[:2]]
    assert "skipped silence.srt: the file is damaged" in warnings
    assert "1 cues of a.vtt are skipped" in warnings


def test_bad_files_get_a_message_that_names_the_cause(write, tmp_path):
    with ZipFile(tmp_path / "big.zip", "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("a.txt", "3/15/24, 18:30 - Ann: " + "a" * 50_000_000)
    ZipFile(tmp_path / "none.zip", "w").close()
    for path, message in {
        tmp_path / "big.zip": "over 50 MB",
        tmp_path / "none.zip": "holds no WhatsApp chat",
        write("a.zip", "Hello"): "not a zip archive",
        write("a.vtt", "Hello"): "not a .vtt transcript",
        write("a.srt", ""): "not a .srt transcript",
    }.items():
        with pytest.raises(UserError, match=message):
            read(path)
