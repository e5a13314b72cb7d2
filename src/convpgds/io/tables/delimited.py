"""CSV and its relatives, with a warning wherever rows may have merged or split."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from convpgds.errors import UserError
from convpgds.io.tables.files import open_text
from convpgds.io.tables.grids import TOP_ROWS, Layout, Line, find_layout, fit, grid_rows
from convpgds.io.tables.limits import MAX_COLUMNS, MAX_TEXT_BYTES, MEGABYTE
from convpgds.io.tables.rows import Request, Row

Options = dict[str, Any]  # of `csv.reader`

_LINE_END = re.compile(r"\r\n?|\n")


def delimited_lines(request: Request, likely_separators: str) -> Iterator[Line]:
    options, _ = _options(request, likely_separators)
    return _lines(request, _as_quoted(request, options, options["delimiter"] == "\t"), skip=0)


def delimited_rows(request: Request, likely_separators: str) -> Iterator[Row]:
    options, top = _options(request, likely_separators)
    layout, separator = find_layout(request, top), options["delimiter"]
    options["skipinitialspace"] = any(name.startswith(" ") for name in layout.header[1:])
    one_column = len(layout.header) == 1
    options = _as_quoted(request, options, separator == "\t" or one_column)
    lines = _lines(request, options, skip=layout.start)
    if one_column:  # where a separator can only be text
        lines = ((number, [separator.join(cells)]) for number, cells in lines)
    else:
        lines = _checked(request, lines, layout, top, options)
    yield from grid_rows(request, lines, layout)


def _options(request: Request, likely_separators: str) -> tuple[Options, list[Line]]:
    """With the separator that was named, or else suits the file best; and the first rows."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_BYTES))
    separator, quote = request.dialect.separator, request.dialect.quote
    options: Options = {"quotechar": quote} if quote else {"quoting": csv.QUOTE_NONE}
    options["escapechar"] = request.dialect.escape
    marks = separator or likely_separators
    tops = {mark: _top(request, options | {"delimiter": mark}) for mark in marks}
    separator = max(tops, key=lambda mark: fit(request, tops[mark]))
    return options | {"delimiter": separator, "strict": True}, tops[separator]


def _as_quoted(request: Request, options: Options, may_be_text: bool) -> Options:
    """With tabs, or with one column, quotes are often just text."""
    if may_be_text:
        try:
            deque(csv.reader(_text_lines(request, options["delimiter"]), **options), maxlen=0)
        except csv.Error:
            return options | {"quoting": csv.QUOTE_NONE}
    return options


def _text_lines(request: Request, separator: str) -> Iterator[str]:
    with open_text(request.path, request.encoding) as file:
        for line in file:
            if len(line) > MAX_COLUMNS and line.count(separator) >= MAX_COLUMNS:
                raise UserError(f"{request.path} has more than {MAX_COLUMNS:,} columns, the limit.")
            yield line


def _lines(request: Request, options: Options, skip: int) -> Iterator[Line]:
    """Rows that start after line `skip`. A line with nothing on it is not a row."""
    reader = csv.reader(islice(_text_lines(request, options["delimiter"]), skip, None), **options)
    number = skip + 1
    try:
        for cells in reader:
            if cells and cells != ["```"]:  # which ends a table pasted from Markdown
                yield number, cells
            number = skip + reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{request.path}, row {number}: a quoted cell does not end properly ({error}). Put the "
            'whole cell in quotes, and write each quote inside it twice: "a ""b"" c". If quotes '
            'are just text in this file, set data.quote=none; if it has \\" for a quote, set '
            "data.escape=backslash."
        ) from error


def _top(request: Request, options: Options) -> list[Line]:
    """The first rows, read leniently from the first megabyte."""
    lines, size = [], 0
    for line in _text_lines(request, options["delimiter"]):
        lines.append(line)
        if (size := size + len(line)) > MEGABYTE:
            break
    reader = csv.reader(lines, **options)
    with suppress(csv.Error):
        return list(islice(((reader.line_num, cells) for cells in reader if cells), TOP_ROWS))
    raise UserError(f"{request.path} has a cell of more than {MAX_TEXT_BYTES:,} characters.")


def _checked(
    request: Request, lines: Iterable[Line], layout: Layout, top: list[Line], options: Options
) -> Iterator[Line]:
    """Refuse a row with too many cells, and note those that may have merged or split."""
    width, separator, notes = len(layout.header), options["delimiter"], request.notes
    widths = Counter(len(cells) for number, cells in top if number > layout.start)
    usual = max(widths, key=widths.__getitem__, default=width)  # some end each row with a separator
    n_wrapped, merged = 0, []
    for number, cells in lines:
        if len(cells) > width and any(map(str.strip, cells[width:])):
            raise UserError(
                f"{request.path}, row {number}: {len(cells)} cells where the table has {width} "
                f"columns. Put quotes around a cell that holds {separator!r}, or name the file's "
                "own marks, as in data.quote=single or data.separator=semicolon."
            )
        joined = separator.join(cells)
        odd = not layout.n_named <= len(cells) <= max(width, usual)
        if odd and any(map(str.strip, cells)):
            few = len(cells) < width
            notes.warn(
                f"too {'few' if few else 'many'} cells for the {width} columns of "
                f"{request.path.name}, so a text may be in pieces. Put quotes around a cell that "
                f"holds {'a line break' if few else repr(separator)}.",
                number,
            )
        if "\n" in joined or "\r" in joined:
            n_wrapped += 1
            if _holds_rows(joined, layout.n_named, options):
                merged.append(number)
        yield number, cells
    # Where many cells have line breaks, a few look like rows by chance.
    for number in merged if 2 * len(merged) >= n_wrapped else ():
        notes.warn(
            f"a quote in {request.path.name} joins lines that look like rows of their own. If "
            "quotes are just text in this file, set data.quote=none.",
            number,
        )


def _holds_rows(record: str, width: int, options: Options) -> bool:
    """Whether each line of a record has a row's separators. In prose, a space follows them."""
    mark = options["delimiter"]
    in_prose = mark != "\t" and not options["skipinitialspace"]
    return all(
        line.count(mark) - in_prose * line.count(f"{mark} ") >= max(width - 1, 1)
        for line in _LINE_END.split(record)
        if line
    )
