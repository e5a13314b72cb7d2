"""WhatsApp's exports from Android and from iPhones, as a row for each message."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from convpgds.errors import UserError
from convpgds.io.tables.files import open_bytes, open_text, read_whole, suffix_of
from convpgds.io.tables.limits import check_whole
from convpgds.io.tables.rows import TALK_COLUMNS, Request, Row

_OWN = "\u200e"  # an iPhone puts this before the app's own words
_DAY = r"(?P<day>\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}\.?)"
_CLOCK = r"(?P<clock>\d\d?[:.]\d\d(?:[:.]\d\d)?(?:\s?[APap]\.?\s?[Mm]\.?)?)"
_START = re.compile(
    rf"^[{_OWN}\ufeff]?(?P<iphone>\[)?{_DAY},? {_CLOCK}(?(iphone)\]| -) ", re.MULTILINE
)
_SPEAKER = re.compile(r'([^\n"“”]{1,100}?):(?: |$)', re.MULTILINE)  # a notice can quote a colon
_NOT_WRITTEN = re.compile(
    rf"^{_OWN}.*|{_OWN}\w+ omitted$|^.*{_OWN}document omitted$|{_OWN}?<[^\W\d][^<>\n]{{0,200}}>$"
    r"|\A[A-Z]{3}-\d{8}-WA\d+\..*|\A.* \(file attached\)$"  # Android's name of a file
    r"|\A(?:This message was deleted|You deleted this message|null)\Z",
    re.MULTILINE,
)
_DIRECTION = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_EXPORT = re.compile(r"whatsapp|^_chat\b", re.IGNORECASE)  # the file's name, in any language
_LOG_LEVEL = re.compile(r"\b(?:debug|info|notice|warn(?:ing)?|error|critical|fatal)\b", re.I)


def is_chat(path: Path, encoding: str) -> bool:
    """Diaries and logs start with times too, so a renamed export needs speakers who come back."""
    try:
        with open_text(path, encoding) as file:
            top = file.read(100).lstrip()
            if not _START.match(top):
                return False
            top += file.read(100_000)
    except UserError:  # which is for the file's reader to raise, if it is read at all
        return False
    starts = list(_START.finditer(top))
    speakers = Counter(name[1] for start in starts if (name := _SPEAKER.match(top, start.end())))
    n_spoken = sum(n for name, n in speakers.items() if n > 1 and not _LOG_LEVEL.search(name))
    return bool(_EXPORT.search(path.name)) or 2 * n_spoken > len(starts)


def chat_rows(request: Request) -> Iterator[Row]:
    """A picture, a call or a deleted message has no text. The app's notices are skipped."""
    return request.picked(TALK_COLUMNS, enumerate(_messages(request), 1))


def _messages(request: Request) -> Iterator[tuple[str, ...]]:
    path = request.path
    chat = _unzipped(path) if suffix_of(path) == ".zip" else read_whole(path, request.encoding)
    chat = re.sub(r"\r\n?", "\n", chat).strip()
    starts = list(_START.finditer(chat))
    if not starts or starts[0].start():
        raise UserError(f"{path} does not start as WhatsApp's exports do, with a date and a time.")
    for start, end in zip(starts, [*(each.start() for each in starts[1:]), None], strict=True):
        message = chat[start.end() : end].rstrip()
        if not (speaker := _SPEAKER.match(message)):
            request.notes.dropped["notices"] += 1
            continue
        clock = re.sub(r"(?<=\d)\.(?=\d)", ":", " ".join(start["clock"].split()))
        yield (
            _NOT_WRITTEN.sub("", message[speaker.end() :]).strip(),
            " ".join(_DIRECTION.sub("", speaker[1]).split()).removeprefix("~ "),
            f"{start['day']} {clock}",
            path.name,
        )


def _unzipped(path: Path) -> str:
    """The chat beside its pictures, and any text files that were sent in it."""
    with open_bytes(path) as file:
        try:
            archive = ZipFile(file)
            for part in archive.infolist():
                if part.filename.endswith(".txt"):
                    with archive.open(part) as text:
                        if _START.match(text.read(100).decode(errors="ignore")):
                            check_whole(path, part.file_size)
                            return archive.read(part).decode()
        except (BadZipFile, RuntimeError, UnicodeError, zlib.error) as error:
            raise UserError(f"{path} is damaged, locked or not a zip archive.") from error
    raise UserError(f"{path} holds no WhatsApp chat. Unpack it, and give its folder or a file.")
