"""WebVTT and SubRip transcripts, as a row for each turn of a speaker."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from convpgds.errors import UserError
from convpgds.io.tables.files import read_whole
from convpgds.io.tables.rows import TALK_COLUMNS, Request, Row

LONGEST_TURN = 60  # seconds, after which the next cue starts a new row

_NAMED = re.compile(r"\[?([^\W\d][^\n:!?\[\]]{0,49})\]?:\s+")  # as Zoom, Otter and Whisper write
_VOICE = re.compile(r"(?=<v[ .])")
_TIMED_TEXT = re.compile(r"\d *--> *\d.*(?:\r\n|\n)[ \t]*\S")
_PLACEMENT = re.compile(r"\{\\[^{}]{1,100}\}")


class _Cue(NamedTuple):
    start: int  # seconds
    speaker: str | None
    lines: list[str]


def transcript_rows(request: Request, kind: str) -> Iterator[Row]:
    """`kind` is vtt or srt. The time is from the recording's start."""
    turns = _turns(_with_speakers(_cues(request, kind)))
    rows = (("\n".join(t.lines), t.speaker, _clock(t.start), request.path.name) for t in turns)
    return request.picked(TALK_COLUMNS, enumerate(rows, 1))


def _cues(request: Request, kind: str) -> list[_Cue]:
    import webvtt

    path = request.path
    source = read_whole(path, request.encoding).strip()
    try:
        transcript = webvtt.WebVTT.from_buffer([source], format=kind)
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError) as error:
        raise UserError(f"{path} is damaged or not a .{kind} transcript: {error}.") from error
    if (n_lost := len(_TIMED_TEXT.findall(source)) - len(transcript.captions)) > 0:
        request.notes.warn(
            f"{n_lost:,} cues of {path.name} are skipped, since their times are damaged. Write "
            "them as the other cues do."
        )
    cues = []
    for caption in transcript.captions:
        for spoken in _VOICE.split(caption.raw_text):  # a cue can hold several voices
            part = webvtt.Caption(text=spoken)
            text = html.unescape(_PLACEMENT.sub("", part.text))
            if lines := [line.strip() for line in text.splitlines() if line.strip()]:
                voice = part.voice and html.unescape(part.voice)
                cues.append(_Cue(caption.start_in_seconds, voice, lines))
    return cues


def _with_speakers(cues: list[_Cue]) -> Iterator[_Cue]:
    """Without voice tags, `Name:` gives the speaker, if the first cue or most cues start so."""
    names = [_NAMED.match("\n".join(cue.lines)) for cue in cues]
    most = 2 * sum(map(bool, names)) > len(cues)
    if not most:  # "Here is the thing: we left" names nobody
        names = [name if name and not name[1].split()[-1].islower() else None for name in names]
    if not (most or any(names[:1])) or any(cue.speaker for cue in cues):
        yield from cues
        return
    speaker = None
    for cue, name in zip(cues, names, strict=True):
        speaker = name[1].strip() if name else speaker
        yield _Cue(cue.start, speaker, name.string[name.end() :].split("\n") if name else cue.lines)


def _turns(cues: Iterator[_Cue]) -> list[_Cue]:
    """A cue is only what fits on the screen. Rolling captions show each line twice."""
    turns: list[_Cue] = []
    for start, speaker, lines in cues:
        same = bool(turns) and turns[-1].speaker == speaker
        new = lines[1:] if same and lines[0] == turns[-1].lines[-1] else lines
        if same and start - turns[-1].start < LONGEST_TURN:
            turns[-1].lines.extend(new)
        elif new:
            turns.append(_Cue(start, speaker, new))
    return turns


def _clock(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
