"""One reader for every table format."""

import json
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from convpgds.errors import UserError
from convpgds.tables.files import open_bytes, open_text, suffix_of
from convpgds.tables.grids import delimited_rows, sheet_rows
from convpgds.tables.rows import Cell, Column, Request, Row, as_cell

MAX_JSON_ARRAY_CHARACTERS = 500_000_000


def read_rows(
    path: Path | str,
    required: Sequence[Column],
    optional: Sequence[Column] = (),
    *,
    encoding: str = "utf-8",
    keep_blank: bool = False,
) -> Iterator[Row]:
    """Stream the named columns of a table, in order, with each cell as it was typed.

    Names match in any case and spacing, and they also locate the header and the delimiter. Numbers
    in `required` stand for positions, from 1, in a file with no header. A row whose wanted cells
    are all blank is skipped unless `keep_blank` is set.
    """
    path = Path(path).expanduser()
    request = Request(path, tuple(required), tuple(optional))
    if not path.is_file():
        raise UserError(f"There is no file at {path}.")
    match suffix_of(path):
        case ".csv" | ".tsv" | ".tab" | ".txt":
            rows = delimited_rows(request, encoding)
        case ".jsonl" | ".ndjson" | ".json":
            rows = _json_rows(request, encoding)
        case ".parquet" | ".pq":
            rows = _parquet_rows(request)
        case ".xlsx" | ".xlsm":
            rows = sheet_rows(request)
        case _:
            raise UserError(
                f"Cannot tell the format of {path}. Its name must end in .csv, .tsv, .txt, .jsonl, "
                ".json, .parquet or .xlsx, with .gz after it if it is gzipped."
            )
    for row in rows:
        if keep_blank or any(cell is not None for cell in row.cells.values()):
            yield row


def _parquet_rows(request: Request) -> Iterator[Row]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    with open_bytes(request.path) as file:
        try:
            table = ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            header = table.schema_arrow.names
            request.check(header)
            names = {column: header[i] for column, i in request.match(header).items()}
            numbers = count(1)
            for batch in table.iter_batches(1024, columns=[*{*names.values()}], use_threads=False):
                columns = [map(as_cell, batch[name].to_pylist()) for name in names.values()]
                for cells in zip(*columns, strict=True):
                    yield Row(request.path, next(numbers), dict(zip(names, cells, strict=True)))
        except pyarrow.ArrowException as error:
            raise UserError(f"{request.path} is damaged or not a Parquet file.") from error


def _json_rows(request: Request, encoding: str) -> Iterator[Row]:
    """A record may leave a key out, so a column is known to be missing only at the end."""
    seen: dict[str, None] = {}
    keys: list[str] = []
    places: dict[Column, int] = {}
    for number, record in _json_records(request.path, encoding):
        if not isinstance(record, dict):
            raise UserError(
                f'{request.path}, row {number}: expected an object, such as {{"text": "..."}}.'
            )
        if list(record) != keys:
            keys = list(record)
            places = request.match(keys)
            seen.update(dict.fromkeys(keys))
        cells = {column: _json_cell(record[keys[i]]) for column, i in places.items()}
        yield Row(request.path, number, cells)
    request.check(list(seen))


def _json_cell(value: object) -> Cell:
    return json.dumps(value) if isinstance(value, bool) else as_cell(value)


def _json_records(path: Path, encoding: str) -> Iterator[tuple[int, Any]]:
    """One value a line, or the items of one array. Numbers stay as they were typed."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)

    def parse(text: str, line: int) -> Any:
        try:
            return decoder.decode(text.rstrip())
        except json.JSONDecodeError as error:
            raise UserError(
                f"{path}, row {line + error.lineno - 1}: not valid JSON ({error.msg}). Write one "
                "object a line, or one array of objects."
            ) from error
        except RecursionError as error:
            raise UserError(f"{path}, row {line}: the JSON is nested too deeply.") from error

    with open_text(path, encoding) as file:
        is_array = file.read(4096).lstrip().startswith("[")
        file.seek(0)
        if not is_array:
            yield from ((n, parse(line, n)) for n, line in enumerate(file, 1) if line.strip())
        elif len(text := file.read(MAX_JSON_ARRAY_CHARACTERS)) < MAX_JSON_ARRAY_CHARACTERS:
            yield from enumerate(parse(text, 1), 1)
        else:
            raise UserError(f"{path} is too large for one JSON array. Write one object a line.")
