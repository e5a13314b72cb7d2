"""Limits of size, checked in one fast pass before a file is parsed."""

from pathlib import Path
from typing import IO

from convpgds.errors import UserError

MEGABYTE = 1_000_000
MAX_TEXT_BYTES = 50 * MEGABYTE  # a line, a cell, a paragraph or a folder's file
MAX_JSON_BYTES = 500 * MEGABYTE  # one value, which is parsed whole
MAX_MARKUP_BYTES = 200 * MEGABYTE  # a Word document's XML, which is parsed whole
MAX_PARSED_BYTES = 5 * MEGABYTE  # Markdown, or an e-mail's body, whose parsers are slow
MAX_PDF_BYTES = 500 * MEGABYTE
MAX_PAGES = 10_000
MAX_EXPANSION = 100  # text packs about 4 to 1, and tables of counts 20 to 1
ALWAYS_UNPACKED_BYTES = 100 * MEGABYTE
ALWAYS_PARSED_BYTES = 500 * MEGABYTE  # of memory, and as much for each MB of the file
ALWAYS_PARSED_SECONDS = 20  # of CPU time, likewise
MAX_BLANK_LINES = 2_000_000  # a spreadsheet can leave a million behind
MAX_COLUMNS = 1_000_000
MAX_NESTING = 20

_USUAL_ROW_BYTES = 1_000  # names that recur in every row, as a tensor's do, are real data
_BLANK = b" \t\r\n\f\v\0,;|\"'{}[]"


def check_whole(path: Path, size: int, limit: int = MAX_TEXT_BYTES) -> None:
    """Refuse too much of what has to be read in one piece."""
    if size > limit:
        raise UserError(
            f"{path} holds over {limit // MEGABYTE} MB, the limit for its kind. Split it."
        )


def most_unpacked(path: Path) -> int:
    return max(ALWAYS_UNPACKED_BYTES, MAX_EXPANSION * path.stat().st_size)


def check_expansion(path: Path, unpacked_bytes: int) -> None:
    """Refuse a small packed file that holds a huge one."""
    if unpacked_bytes > most_unpacked(path):
        raise UserError(
            f"{path} unpacks to more than {ALWAYS_UNPACKED_BYTES // MEGABYTE} MB and "
            f"{MAX_EXPANSION} times its size, which is the limit. If it is real data, save it "
            "without compression."
        )


def check_effort(path: Path, memory: int, seconds: float) -> None:
    """Refuse a file that takes far more to parse than real ones of its size do."""
    scale = max(path.stat().st_size / MEGABYTE, 1)
    if memory > ALWAYS_PARSED_BYTES * scale or seconds > ALWAYS_PARSED_SECONDS * scale:
        raise UserError(
            f"{path} takes more than {ALWAYS_PARSED_BYTES // MEGABYTE} MB of memory or "
            f"{ALWAYS_PARSED_SECONDS} s to unpack for each MB of its size, which is the limit. If "
            "it is real data, save it as text or CSV."
        )


class Repeats:
    """Parquet and workbooks store a repeated text once, so its copies are counted as they come."""

    def __init__(self, path: Path) -> None:
        self._path, self._size = path, 0

    def count(self, size: int, n_rows: int = 1) -> None:
        self._size += max(size - _USUAL_ROW_BYTES * n_rows, 0)
        if self._size > ALWAYS_UNPACKED_BYTES:
            check_expansion(self._path, self._size)


def measure(path: Path, file: IO[bytes], longest_line: int | None) -> int:
    """The unpacked size of a file within the limits. `longest_line` is None unless it is text."""
    size = line = blanks = 0
    while block := file.read(MEGABYTE):
        size += len(block)
        check_expansion(path, size)
        if longest_line is None:
            continue
        ends = [end for end in (block.find(b"\n"), block.find(b"\r")) if end >= 0]
        line += min(ends, default=len(block))
        if line > longest_line:
            raise UserError(
                f"{path} has a line of more than {longest_line // MEGABYTE} MB, which is the limit."
            )
        if ends:
            line = len(block) - 1 - max(block.rfind(b"\n"), block.rfind(b"\r"))
            n_lines = max(block.count(b"\n"), block.count(b"\r"))
            blanks += max(n_lines - len(block.translate(None, _BLANK)), 0)  # at the least
        if blanks > MAX_BLANK_LINES:
            raise UserError(
                f"{path} has more than {MAX_BLANK_LINES:,} blank lines, which is the limit."
            )
    return size
