"""What delimited files and sheets share: a grid of cells, with a header somewhere near the top."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile
from typing import NamedTuple

from convpgds.errors import UserError
from convpgds.io.tables.excel import continuations, unescaped
from convpgds.io.tables.rows import Column, MissingColumnError, Request, Row, as_cell, fold_name

TOP_ROWS = 50
"""The header is looked for in this many rows."""

Line = tuple[int, list[str]]  # a row's number and its cells

_LONGEST_NAME = 300
_NO_NAME = re.compile(r"\s*|Unnamed: \d+")  # the second is how pandas saves the first
_TOTAL = re.compile(r"\s*((grand )?totals?|summe|gesamt)\s*:?\s*", re.IGNORECASE)
_NUMBER_OR_DATE = re.compile(r"\s*[-+]?\d[\d\s.,:/TZ+-]*")


class Layout(NamedTuple):
    start: int  # the header's last line, or 0 with no header
    header: list[str]
    places: dict[Column, list[int]]  # of each wanted column; several, if they share its name
    n_named: int  # the columns up to the last that has a name or is wanted
    n_skipped: int = 0  # rows below the header that are no data


def fit(request: Request, top: Sequence[Line]) -> tuple[int, int, float]:
    """How well a reading of the file suits the request: columns named, then rows of one width."""
    named = (0, 0)
    if not request.by_position:
        named = max((request.n_named(_names(cells)) for _, cells in top), default=named)
    widths = [len(cells) for _, cells in top]
    regular = max((widths.count(width) for width in widths if width > 1), default=0)
    return *named, regular / max(len(top), 1)


def heads_a_table(request: Request, top: Sequence[Line]) -> bool:
    """Whether a header has the essential columns. A list of columns has them further down."""
    try:
        layout = find_layout(request.for_essentials().silently(), top)
    except MissingColumnError:
        return False
    above = [cells for number, cells in top if number < layout.start]
    return not any(_is_as_full(cells, layout.header) for cells in above)


def find_layout(request: Request, top: Sequence[Line]) -> Layout:
    top = [(number, cells) for number, cells in top if _n_filled(cells)]
    layout = _numbered(request, top) if request.by_position else _named(request, top)
    _note_titles(request, [line for line in top if line[0] < layout.start], layout)
    below = [line for line in top if line[0] > layout.start]
    # Qualtrics ends its header with a row of its own codes.
    coded = [i + 1 for i, (_, cells) in enumerate(below[:3]) if cells[0].startswith('{"ImportId"')]
    n_skipped = max([request.dialect.skip_rows, *coded])
    _note_more_headers(request, below[n_skipped:], n_skipped)
    return layout._replace(n_skipped=n_skipped)


def grid_rows(request: Request, lines: Iterable[Line], layout: Layout) -> Iterator[Row]:
    """Blank rows at the end, which spreadsheets leave behind, and repeated headers are dropped."""
    path, (start, header, places, n_named, n_skipped) = request.path, layout
    names = _folded(header)
    pieces = {c: [[i, *continuations(header, i)] for i in own] for c, own in places.items()}
    blanks: list[int] = []
    last: Line = (0, [])
    for number, cells in request.notes.skip(lines, n_skipped):
        if not any(cells) and (len(header) > 1 or not cells):
            blanks.append(number)
        elif start and _repeats(cells, names):
            if _folded(cells) != names:
                raise UserError(
                    f"{path}, row {number}: the header comes again, with its columns in another "
                    "order. Put each table in a file of its own, and give their folder."
                )
            request.notes.dropped["repeated_headers"] += 1
        else:
            yield from (Row(path, blank, dict.fromkeys(places)) for blank in blanks)
            blanks.clear()
            if len(cells) > n_named and _n_filled(cells[n_named:]):
                request.notes.warn(
                    f"{path.name} has cells to the right of its last named column, and they are "
                    "not read. If text spilled into them, put it back, or name them in the header "
                    "and join them, as in 'data.text=[text,more]'.",
                    number,
                )
            yield Row(path, number, {c: as_cell(_text(cells, own)) for c, own in pieces.items()})
            last = number, cells
    if len(header) > 1 and _TOTAL.fullmatch(next(filter(str.strip, last[1]), "")):
        request.notes.warn(
            f"this looks like the totals of {path.name}, and is read as data. Delete it.", last[0]
        )


def _text(cells: list[str], columns: list[list[int]]) -> str:
    """Each column is in pieces, and starts a new sentence."""
    texts = ["".join([unescaped(cells[i]) for i in own if i < len(cells)]) for own in columns]
    return "\n\n".join(filter(str.strip, texts))


def _numbered(request: Request, top: Sequence[Line]) -> Layout:
    widths = [len(cells) for _, cells in top]
    width = max(widths, key=widths.count, default=0)
    for column in request.required:
        if not isinstance(column, int) or not 1 <= column <= width:
            raise MissingColumnError(
                f"{request.path} has no column {column!r}. Numbers stand for the columns of a file "
                f"with no header, here 1 to {width}, and cannot be mixed with names. If it has "
                "more, name the mark between them with data.separator."
            )
    return Layout(
        0, [""] * width, {column: [int(column) - 1] for column in request.required}, width
    )


def _named(request: Request, top: Sequence[Line]) -> Layout:
    def rank(line: Line) -> tuple[tuple[int, int], bool]:
        return request.n_named(_names(line[1])), _n_filled(line[1]) > 1  # a title fills one cell

    widths = [len(cells) for _, cells in top]
    number, header = max(top, key=rank, default=(0, []))
    if top and not any(rank((number, header))[0]) and max(widths, key=widths.count) == 1:
        header = top[0][1]
    names = _names(header)
    if request.n_named(names) == (1, 0) and _follows_data(top, number, header):
        raise MissingColumnError(
            f"{request.path} has no column {request.required[0]!r} in its first row, which is "
            f"{', '.join(repr(cell[:40]) for cell in top[0][1][:30])}. If row {number} is the "
            "header, delete the rows above it.",
            [cells for _, cells in top],
        )
    request.check(names, [cells for _, cells in top])
    places = request.match_all(names, joined=request.essential)
    named = [i for i, name in enumerate(names) if not _NO_NAME.fullmatch(name)]
    return Layout(number, header, places, max(chain(named, *places.values()), default=0) + 1)


def _follows_data(top: Sequence[Line], number: int, cells: list[str]) -> bool:
    """Whether the rows above are like this one. In one column, a blank line sets a title apart."""
    above = [line for line in top if line[0] < number]
    if len(cells) == 1 and len(above) > 1 and above[-1][0] == number - 1:
        return True
    return any(_n_filled(other) >= max(_n_filled(cells), 2) for _, other in above)


def _note_titles(request: Request, above: Sequence[Line], layout: Layout) -> None:
    """Where files were joined, a later one's header can pass for the first's."""
    if above:
        request.notes.dropped["rows_above_the_header"] += len(above)
    for number, cells in above:
        if _is_as_full(cells, layout.header):
            request.notes.warn(
                f"skipped, since row {layout.start} of {request.path.name} is taken as its header. "
                "If that is wrong, name the columns as the real header does (data.text).",
                number,
            )


def _note_more_headers(request: Request, below: Sequence[Line], n_skipped: int) -> None:
    """Survey tools put questions under the header: words, in all columns of numbers and dates."""
    rows = [cells for _, cells in below]
    numeric = [
        place
        for place, column in enumerate(zip(*rows[3:], strict=False))
        if len(column) >= 3 and all(map(_NUMBER_OR_DATE.fullmatch, column))
    ]

    def is_header(cells: list[str]) -> bool:
        own = [cells[place] for place in numeric if place < len(cells)]
        in_words = len(own) > 1 or any(len(cell) > len("#N/A") for cell in own)
        return in_words and not any(map(_NUMBER_OR_DATE.fullmatch, own))

    n = len(list(takewhile(is_header, islice(rows, 3))))
    for number, _ in below[:n]:
        request.notes.warn(
            f"this looks like more of the header of {request.path.name}, and is read as data. To "
            f"skip it, set data.skip_rows={n_skipped + n}.",
            number,
        )


def _repeats(cells: Sequence[str], names: list[str]) -> bool:
    """With one column, only a byte-order mark tells the header of a joined file from a text."""
    short = len(cells[0]) < _LONGEST_NAME and fold_name(_name(cells[0])) in names  # for speed
    alike = short and sorted(_folded(cells)) == sorted(names)
    return alike and (len(names) > 1 or cells[0].startswith("\ufeff"))


def _is_as_full(cells: Sequence[str], header: Sequence[str]) -> bool:
    return _n_filled(cells) >= _n_filled(header) > 1


def _n_filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _name(cell: str) -> str:
    return unescaped(cell.lstrip("\ufeff").strip().strip('"'))


def _names(cells: Sequence[str]) -> list[str]:
    return list(map(_name, cells))


def _folded(cells: Sequence[str]) -> list[str]:
    return list(map(fold_name, _names(cells)))
