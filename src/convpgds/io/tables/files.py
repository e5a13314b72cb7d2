"""Opening a user's file, gzipped or not, with a clear message for each way that can fail."""

import gzip
import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, cast

from convpgds.errors import UserError
from convpgds.io.tables import limits

_MARKED = ("utf-8-sig", "utf-16", "utf-32")  # the encodings that only a byte-order mark gives


def suffix_of(path: Path) -> str:
    """`.csv` for `a.csv`, `a.CSV` and `a.csv.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    if _is_packed(path):
        checked_size(path, None)
    with _opened(path) as file:
        yield file


@contextmanager
def open_text(path: Path, encoding: str, *, one_value: bool = False) -> Iterator[IO[str]]:
    """Line ends stay as they are, and a byte-order mark is obeyed and dropped.

    `one_value` allows the far longer line of a file that is a single JSON value.
    """
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)  # refuses codecs such as base64
    except LookupError as error:
        raise UserError(f"data.encoding is {encoding!r}, which is not a text encoding.") from error
    checked_size(path, limits.MAX_JSON_BYTES if one_value else limits.MAX_TEXT_BYTES)
    try:
        with _opened(path) as file:
            found = json.detect_encoding(file.read(4))
        codec = found if found in _MARKED else encoding
        with _opened(path) as file, io.TextIOWrapper(file, codec, newline="") as text:
            top = text.read(100).lstrip()
            if top.count("\0") > 2 and "\0" in top.partition("\n")[0]:
                raise UnicodeError  # UTF-16 of plain letters is valid UTF-8 too
            text.seek(0)
            yield text
    except UnicodeError as error:
        raise UserError(
            f"{path} is not {encoding} text. Name its encoding, such as data.encoding=cp1252 "
            "(Excel's plain CSV) or utf-16-le, or save it as UTF-8."
        ) from error


def read_whole(path: Path, encoding: str, limit: int = limits.MAX_TEXT_BYTES) -> str:
    limits.check_whole(path, checked_size(path), limit)
    with open_text(path, encoding) as file:
        return file.read()


def checked_size(path: Path, longest_line: int | None = limits.MAX_TEXT_BYTES) -> int:
    """The file's unpacked bytes, once it is known to be within the limits."""
    with _explained(path):
        status = path.stat()
        if status.st_size <= limits.MAX_BLANK_LINES and not _is_packed(path):
            return status.st_size
        return _measured(path, longest_line, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=16)
def _measured(path: Path, longest_line: int | None, _version: tuple[int, ...]) -> int:
    with _opened(path) as file:
        return limits.measure(path, file, longest_line)


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    with _explained(path), gzip.open(path) if _is_packed(path) else path.open("rb") as file:
        yield cast(IO[bytes], file)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise UserError(f"There is no file at {path}.") from error
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or f"it is damaged ({error})"
        raise UserError(f"Cannot read {path}: {cause}.") from error
