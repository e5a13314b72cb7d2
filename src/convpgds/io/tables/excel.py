"""What we do to a cell so that a spreadsheet keeps it as text, and how reading undoes that."""

import csv
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from convpgds.io.tables.limits import MAX_TEXT_BYTES

LONGEST_CELL = 32_000
"""In UTF-16's units, as Excel counts. It holds 32,767, which leaves room for line ends to grow."""

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def escaped(text: str) -> str:
    """What would run gets an apostrophe. So does what `unescaped` would take one from."""
    return f"'{text}" if _would_run(text.lstrip("'")) else text


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _would_run(cell.lstrip("'")) else cell


def _would_run(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)


def continuations(header: Sequence[str], place: int) -> list[int]:
    """The places of the columns in which the long cells of one go on."""
    places: list[int] = []
    while (name := continued(header[place], len(places) + 2)) in header:
        places.append(header.index(name))
    return places


def fit_for_excel(path: Path, delimiter: str) -> None:
    """Rewrite a delimited file of ours if Excel would garble it, or cut a cell.

    Excel reads UTF-8 only after a byte-order mark. A long cell goes on in further columns.
    """
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_TEXT_BYTES))
    with path.open("r+", encoding="utf-8", newline="") as file:
        n_pieces, plain = [1] * len(next(_rows(file, delimiter), [])), True
        for cells in _rows(file, delimiter):
            n_pieces = [max(n, len(_pieces(cell))) for n, cell in zip(n_pieces, cells, strict=True)]
            plain = plain and all(map(str.isascii, cells))
        if plain and max(n_pieces, default=1) == 1:
            return
        with TemporaryFile("w+", encoding="utf-8", newline="", dir=path.parent) as fitted:
            fitted.write("" if plain else "\ufeff")
            rows = _widened(_rows(file, delimiter), n_pieces)
            csv.writer(fitted, delimiter=delimiter).writerows(rows)
            fitted.seek(0)
            file.seek(0)
            shutil.copyfileobj(fitted, file)
            file.truncate()


def _rows(file: IO[str], delimiter: str) -> Iterator[list[str]]:
    file.seek(0)
    return csv.reader(file, delimiter=delimiter)


def _widened(rows: Iterator[list[str]], n_pieces: list[int]) -> Iterator[list[str]]:
    """The further columns come last, so that the others keep their places."""
    header = next(rows)
    more = [(place, k) for place, n in enumerate(n_pieces) for k in range(1, n)]
    yield header + [continued(header[place], k + 1) for place, k in more]
    for cells in rows:
        cut = list(map(_pieces, cells))
        yield [own[0] for own in cut] + [cut[i][k] if k < len(cut[i]) else "" for i, k in more]


def _pieces(cell: str) -> list[str]:
    pieces = in_pieces(unescaped(cell))
    return [cell] if len(pieces) == 1 else list(map(escaped, pieces))


def in_pieces(text: str) -> list[str]:
    """Each fits a cell."""
    units = len(text.encode("utf-16-le", "replace")) // 2
    if units <= LONGEST_CELL:
        return [text]
    size = LONGEST_CELL if units == len(text) else LONGEST_CELL // 2
    return [text[start : start + size] for start in range(0, len(text), size)]


def continued(name: str, number: int) -> str:
    return f"{name} (continued {number})"
