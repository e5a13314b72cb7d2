"""Opening a user's file, gzipped or not, with a clear message for each way that can fail."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from convpgds.errors import UserError


def suffix_of(path: Path) -> str:
    """`.csv` for `a.csv`, `a.CSV` and `a.csv.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield cast(IO[bytes], file)
    except FileNotFoundError as error:
        raise UserError(f"There is no file at {path}.") from error
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or f"it is damaged ({error})"
        raise UserError(f"Cannot read {path}: {cause}.") from error


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    """Line ends stay as they are, and a UTF-8 byte-order mark is dropped."""
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        io.TextIOWrapper(io.BytesIO(), codec)  # refuses codecs such as base64
    except LookupError as error:
        raise UserError(f"data.encoding is {encoding!r}, which is not a text encoding.") from error
    try:
        with open_bytes(path) as file, io.TextIOWrapper(file, codec, newline="") as text:
            yield text
    except UnicodeError as error:
        raise UserError(
            f"{path} is not {encoding} text. Name its encoding, such as data.encoding=cp1252 "
            "(Excel's plain CSV) or data.encoding=utf-16, or save it as UTF-8."
        ) from error
