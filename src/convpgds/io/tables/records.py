"""JSON: an object a line, or one array of objects."""

import json
from collections.abc import Iterator
from typing import Any

from convpgds.errors import UserError
from convpgds.io.tables.files import checked_size, open_text
from convpgds.io.tables.limits import MAX_JSON_BYTES, MAX_NESTING, MEGABYTE
from convpgds.io.tables.rows import Cell, Column, Request, Row, as_cell

_BY_ROWS = 'Write an object for each row, as pandas does with to_json(orient="records").'
_TOO_DEEP = f"the JSON is nested more than {MAX_NESTING} deep, which is the limit."


def json_columns(request: Request) -> list[str]:
    records = (record for _, record in _records(request) if isinstance(record, dict))
    return list(dict.fromkeys(key for record in records for key in record))


def json_rows(request: Request) -> Iterator[Row]:
    """A record may leave a key out, so a column is known to be missing only at the end."""
    path, n_rows = request.path, 0
    seen: dict[str, None] = {}
    keys: list[str] = []
    places: dict[Column, int] = {}
    usual: set[str] = set()  # the keys of records that have all the required ones
    for number, record in request.after_skipped(_records(request)):
        if not isinstance(record, dict):
            raise UserError(f'{path}, row {number}: expected an object, such as {{"text": "..."}}.')
        if list(record) != keys:
            keys = list(record)
            places = request.match(keys)
            seen.update(dict.fromkeys(keys))
            request.notes.columns.update(seen)
            absent = [column for column in request.required if column not in places]
            usual.update(() if absent else keys)
        if absent and usual and (others := [key for key in keys if key not in usual]):
            request.notes.warn(
                f"{path.name} has the key {others[0][:40]!r} here, and no {absent[0]!r}, which is "
                "read as blank. Give each column one name in every row.",
                number,
            )
        try:
            cells = {column: _cell(record[keys[i]]) for column, i in places.items()}
        except RecursionError as error:
            raise UserError(f"{path}, row {number}: {_TOO_DEEP}") from error
        if (n_rows := n_rows + 1) == 1 and _is_whole_table(record, dict):
            raise UserError(f"{path} holds a table column by column. {_BY_ROWS}")
        yield Row(path, number, cells)
    request.check(list(seen))
    if n_rows == 1 and _is_whole_table(record, list):
        request.notes.warn(f"{path.name} is read as one row, but may hold columns. {_BY_ROWS}")


def _is_whole_table(record: dict[str, Any], kind: type) -> bool:
    """Whether the values are all of this kind, and of one size."""
    sizes = {len(value) if isinstance(value, kind) else 0 for value in record.values()}  # type: ignore[arg-type]
    return len(sizes) == 1 and sizes != {0}


def _cell(value: object) -> Cell:
    return json.dumps(value) if isinstance(value, bool) else as_cell(value)


def _records(request: Request) -> Iterator[tuple[int, Any]]:
    """One value a line, or the items of one array. Numbers stay as they were typed."""
    path = request.path
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)

    def parse(text: str, line: int) -> Any:
        try:
            return decoder.decode(text.rstrip().lstrip("\ufeff"))  # as in files joined end to end
        except json.JSONDecodeError as error:
            if text.strip() == "{":
                raise UserError(
                    f"{path}, row {line}: an object runs over several lines. Write one object a "
                    'line, or one array of objects, as pandas does with to_json(orient="records").'
                ) from error
            raise UserError(
                f"{path}, row {line + error.lineno - 1}: not valid JSON ({error.msg}). Write one "
                "object a line, or one array of objects."
            ) from error
        except RecursionError as error:
            raise UserError(f"{path}, row {line}: {_TOO_DEEP}") from error

    with open_text(path, request.encoding, one_value=True) as file:
        if file.read(4096).lstrip().startswith("["):
            if checked_size(path, MAX_JSON_BYTES) > MAX_JSON_BYTES:
                raise UserError(
                    f"{path} is over {MAX_JSON_BYTES // MEGABYTE} MB, the limit for one JSON "
                    "array. Write one object a line."
                )
            file.seek(0)
            yield from enumerate(parse(file.read(), 1), 1)
            return
    with open_text(path, request.encoding) as file:
        yield from ((n, parse(line, n)) for n, line in enumerate(file, 1) if line.strip())
