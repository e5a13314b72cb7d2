import shutil
import sys
import zlib
from email.message import EmailMessage
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import pytest
from docx.oxml import parse_xml

from convpgds.errors import UserError
from convpgds.io.tables import Notes, limits
from convpgds.io.tables.confined import confined
from convpgds.text import DataSettings, read_documents
from convpgds.text.tokenizer import Tokenizer
from tests.text.reading import CASES, read

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def sentences(path):
    ((document,), warnings) = read(path)
    assert not warnings
    return [" ".join(words) for words in Tokenizer().split(document.text)]


def pdf(*pages, trailer=b""):
    """Each page is its lines, or its deflated stream."""
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"", b"<</Subtype/Type1/BaseFont/Helvetica>>"]
    for page in pages:
        if not isinstance(page, bytes):
            shown = "".join(f"({line}) Tj T* " for line in page)
            page = zlib.compress(f"BT /F1 9 Tf 12 TL 30 700 Td {shown} ET".encode())
        objects += [
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents %d 0 R"
            b"/Resources<</Font<</F1 3 0 R>>>>>>" % (len(objects) + 2),
            b"<</Length %d/Filter/FlateDecode>>\nstream\n%s\nendstream" % (len(page), page),
        ]
    kids = b" ".join(b"%d 0 R" % number for number in range(4, len(objects), 2))
    objects[1] = b"<</Type/Pages/Kids[%s]/Count %d>>" % (kids, len(pages))
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % each for each in enumerate(objects, 1))
    return b"%%PDF-1.4\n%strailer<</Root 1 0 R%s>>\n%%%%EOF" % (body, trailer)


def mail(body, subtype="plain", **headers):
    message = EmailMessage()
    for name, value in ({"From": "a@example.org", "In-Reply-To": "<1@a>"} | headers).items():
        message[name] = value
    message.set_content(body, subtype=subtype, charset="cp1252")
    message.add_attachment("Not to be read.", filename="a.txt")
    return message.as_bytes()


def test_word_and_pdf_files_share_a_folder():
    documents, warnings = read("word_and_pdf")
    assert [each.id[:2] for each in documents] == [f"{n:02}" for n in range(12)]
    assert documents[0].text.startswith("The bank was declined and the payment is overcharged.")
    assert all(len(each.text.split()) > 8 for each in documents)
    assert not warnings


def test_a_word_document_is_read_as_it_is_shown(tmp_path):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Confidential"
    document.sections[0].footer.paragraphs[0].text = "Page"
    document.add_heading("Interview")
    line = document.add_paragraph("It was\nvery ")._p
    line.append(parse_xml(f"<w:del {W}><w:r><w:delText>bad</w:delText></w:r></w:del>"))
    line.append(parse_xml(f"<w:moveFrom {W}><w:r><w:t>far</w:t></w:r></w:moveFrom>"))
    line.append(parse_xml(f"<w:ins {W}><w:r><w:t>good</w:t></w:r></w:ins>"))
    left, right = document.add_table(1, 2).rows[0].cells
    left.text, right.text = "Ann", "Yes"
    document.save(tmp_path / "a.docx")
    assert sentences(tmp_path / "a.docx") == ["interview", "it was very good", "ann", "yes"]


def test_a_word_document_cannot_pull_in_another_file(write, tmp_path):
    entity = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{write("other.txt", "elsewhere").as_uri()}">]>'
    body = "<w:body><w:p><w:r><w:t>Mine &e;</w:t></w:r></w:p></w:body>"
    path = with_body(tmp_path / "a.docx", f"{entity}<w:document {W}>{body}</w:document>")
    assert sentences(path) == ["mine"]


def with_body(path, xml):
    with ZipFile(CASES / "word_and_pdf/01.docx") as old, ZipFile(path, "w", ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, xml if name == "word/document.xml" else old.read(name))
    return path


@pytest.mark.parametrize("n_pages", [2, 6])
def test_a_pdf_loses_its_headers_and_footers(write, n_pages):
    nouns = ["oil", "tea", "rice", "corn", "salt", "wool"][:n_pages]
    pages = [
        ["Annual report", f"We sold {noun} to manu-", f"facturers of {noun}.", f"Page {n} of 9"]
        for n, noun in enumerate(nouns, 1)
    ]
    expected = [f"we sold {noun} to manufacturers of {noun}" for noun in nouns]
    assert sentences(write("a.pdf", pdf(*pages))) == expected


def test_a_tagged_pdf_of_one_page_loses_its_header(write):
    header = b"/Artifact <</Type/Pagination>> BDC BT /F1 9 Tf 30 760 Td (Acme Ltd) Tj ET EMC "
    body = b"/P <</MCID 0>> BDC BT /F1 9 Tf 30 700 Td (We sold tea.) Tj ET EMC"
    assert sentences(write("a.pdf", pdf(zlib.compress(header + body)))) == ["we sold tea"]


def test_unreadable_files_are_named_and_counted_and_the_rest_go_on(write, tmp_path):
    lock = b"/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(%s)/U(%s)>>" % ((b"x" * 32,) * 2)
    write("in/scan.pdf", pdf([], []))
    write("in/locked.pdf", pdf(["Secret."], trailer=lock))
    write("in/cut.pdf", b"%PDF-1.4")
    write("in/cut.docx", (CASES / "word_and_pdf/01.docx").read_bytes()[:400])
    write("in/empty.eml", b"")
    write("in/~$good.docx", b"Word's own")
    with pytest.raises(UserError, match=r"No file in .* can be read; skipped cut\.docx"):
        read(tmp_path / "in")
    shutil.copy(CASES / "word_and_pdf/01.docx", tmp_path / "in/good.docx")
    notes = Notes()
    documents = list(read_documents(DataSettings(path=tmp_path / "in"), notes))
    assert [each.id for each in documents] == ["good.docx"]
    assert notes.dropped == {"unreadable_files": 5}
    assert [warning.split(". ")[0] for warning in notes.warnings] == [
        "skipped cut.docx: the file is damaged, locked or not a Word document.",
        "skipped cut.pdf: the file is damaged or not a PDF file.",
        "skipped empty.eml: the file is damaged or not an e-mail.",
        "skipped locked.pdf: the file is locked",
        "skipped scan.pdf: the file has no text",
    ]


def test_a_small_file_that_unpacks_to_a_huge_one_is_refused(write, tmp_path):
    spaces = b" " * 101_000_000
    with pytest.raises(UserError, match="unpacks to more than 100 MB"):
        read(with_body(tmp_path / "a.docx", spaces))
    for name, content in ("a.md", b"a\n" * 2_600_000), ("a.eml", b"To: a\n\n" + spaces[:5_100_000]):
        with pytest.raises(UserError, match="over 5 MB"):
            read(write(name, content))


def test_a_pdf_is_stopped_however_it_is_packed_and_the_next_is_read(write, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_PARSED_BYTES", 100_000_000)
    runs = zlib.compress(b"\x81 " * 150_000)  # 128 spaces each
    page = pdf(runs).replace(b"/FlateDecode", b"[/FlateDecode/RunLengthDecode]")
    write("in/a.pdf", page.replace(b"/Contents 5 0 R", b"/Contents[%s]" % (b"5 0 R " * 50)))
    write("in/b.pdf", pdf(["Tea."]))
    documents, warnings = read(tmp_path / "in")
    assert [each.text for each in documents] == ["Tea."]
    assert "skipped a.pdf: the file takes more than 100 MB of memory" in warnings


def test_a_parser_that_crashes_costs_only_its_file(write):
    path = write("a.pdf", pdf(["Tea."]))
    with pytest.raises(UserError, match=r"a\.pdf is damaged"):
        confined(sys.exit, path)
    assert sentences(path) == ["tea"]


def test_a_page_is_read_without_its_frame_in_its_own_encoding(write):
    page = """<?xml version="1.0"?><html><head><meta charset="iso-8859-1"><title>Site</title>
        <script>if (a < b) go()</script></head><body><header>Welcome</header><nav>Home</nav>
        <article><header><h1>Café</h1></header><p>It’s

        <b>go</b>od<!-- not --> here<br>today<ul><li>Tea<li>Cake</ul></article>
        <div role="contentinfo">Terms</div><footer>Copyright</footer>Bye</body></html>"""
    expected = ["café", "it's good here today", "tea", "cake", "bye"]
    assert sentences(write("a.html", page.encode("cp1252"))) == expected


def test_markdown_is_read_as_it_is_shown(write):
    text = "---\r\ntitle: Note\r\n---\r\n# Tea\r\n- _very_ [good](notes/more.md)\r\n- cheap\r\n"
    assert sentences(write("a.md", text)) == ["tea", "very good", "cheap"]


REPLIES = {
    "above": "Très bien.\nSend 2.\nOn 5 May 2024, at 10:00, Bo wrote:\n\n> Old.\n>> Older.",
    "between": "El 5 may, 10:00, Bo <\nb@b.org> escribió:\n> Old.\nTrès bien.\n> Old.\nSend 2.",
    "outlook": f"Très bien. Send 2.\n\n{'_' * 32}\nFrom: Bo\nSent: 5 May\nTo: Ann\n\nOld.",
    "german": "Très bien. Send 2.\n\nVon: Bo\nGesendet: 5. Mai\nAn: Ann\n\nOld.",
    "signed": "Très bien. Send 2.\n-- \nAnn, Sales",
    "gmail": '<p>Très bien.<div class="gmail_attr">Bo:</div><blockquote>Old</blockquote>Send 2',
    "outlook_html": "<p>Très bien. Send 2.<hr><p><b>From:</b> Bo<br><b>Sent:</b> May<p>Old.",
}


@pytest.mark.parametrize("name", REPLIES)
def test_a_reply_is_read_without_what_it_quotes(write, name):
    subtype = "html" if REPLIES[name].startswith("<") else "plain"
    path = write("a.eml", mail(REPLIES[name], subtype, Subject="Re: Order"))
    assert sentences(path) == ["très bien", "send 2"]


def test_a_first_message_keeps_its_subject_and_its_lists(write):
    path = write("a.eml", "Subject: =?utf-8?q?Caf=C3=A9?=\r\n\r\nWe need:\r\n- thé\r\n- milk\r\n")
    assert sentences(path) == ["café", "we need thé milk"]


@pytest.mark.parametrize(
    "body",
    [
        "It was bad.\n\nFrom: London\nTo: Paris\nDate: 5 May\n\nThe train was late.",
        "Hello.\nOn Monday your colleague wrote:\nthat I would be refunded. I was not.",
    ],
)
def test_a_first_message_is_not_cut_where_it_looks_like_a_history(write, body):
    assert read(write("a.eml", f"Subject: Trip\n\n{body}"))[0][0].text == f"Trip\n\n{body}"


def test_a_reply_is_known_by_its_subject_and_keeps_a_line_above_a_quote(write):
    text = "Subject: RE: Trip\n\nWe paid 20 for:\n> Old\nOk.\n\nFrom: Bo\nSent: May\n\nOld"
    assert sentences(write("a.eml", text)) == ["we paid 20 for", "ok"]


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [("iso-8859-1", "cp1252", "It’s"), ("gb2312", "gbk", "朱镕基"), ("windows-874", "cp874", "ยำ")],
)
def test_pages_and_mail_are_decoded_as_browsers_do(write, label, codec, text):
    page = f"<html><meta charset={label}><body></body></html>{text}"
    letter = f"Content-Type: text/plain; charset={label}\n\n{text}"
    for name, content in ("a.html", page), ("a.eml", letter):
        assert read(write(name, content.encode(codec)))[0][0].text == text


def test_mail_that_names_no_encoding_is_not_garbled(write):
    path = write("a.eml", "To: a\n\ncafé".encode("cp1252"))
    with pytest.raises(UserError, match=r"data\.encoding"):
        read(path)
    assert read(path, encoding="cp1252")[0][0].text == "café"


def test_flowed_mail_joins_the_words_that_it_broke(write):
    text = "Content-Type: text/plain; format=flowed; delsp=yes\n\nA ca \nke and  \ntea\n-- \nAnn"
    assert sentences(write("a.eml", text)) == ["a cake and tea"]


def test_an_older_model_reads_a_folder_as_it_did(write, tmp_path):
    write("in/a.md", "# [Tea](b.md)")
    write("in/b.pdf", pdf(["Coffee."]))
    assert [each.text for each in read(tmp_path / "in", rules=2)[0]] == ["# [Tea](b.md)"]
    assert [each.text for each in read(tmp_path / "in")[0]] == ["Tea", "Coffee."]
    assert len(read("word_and_pdf", rules=2)[0]) == 12


def test_tables_with_the_text_are_read_whatever_lies_beside_them(write, tmp_path):
    write("in/a.csv", "text\nTea\n")
    write("in/b.csv", "text\nCake\n")
    write("in/notes.txt", "Café or tea".encode("cp1252"))
    for name in "form", "report", "paper":
        write(f"in/{name}.pdf", pdf(["Coffee."]))
    assert [each.text for each in read(tmp_path / "in")[0]] == ["Tea", "Cake"]
    write("talks/people.csv", "name,age\nAnn,30\n")
    write("talks/ann.pdf", pdf(["Coffee."]))
    assert [each.text for each in read(tmp_path / "talks")[0]] == ["Coffee."]
