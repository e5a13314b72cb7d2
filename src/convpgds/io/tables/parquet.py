"""Parquet, with the class names that Hugging Face keeps beside its numbers."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from convpgds.errors import UserError
from convpgds.io.tables.files import open_bytes
from convpgds.io.tables.limits import MAX_NESTING, Repeats, check_expansion
from convpgds.io.tables.rows import Cell, Column, Request, Row, as_cell, fold_name, without_midnight

_ROWS = 128  # unpacked at once
_LEAST_ROW_BYTES = 10  # blank rows take no room even unpacked, but they take time


def parquet_columns(request: Request) -> list[str]:
    """An index that pandas saved comes first, as it would in a CSV."""
    with _table(request.path) as table:
        index = (table.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        return sorted(table.schema_arrow.names, key=lambda name: name not in index)


def parquet_rows(request: Request) -> Iterator[Row]:
    for number, cells in request.after_skipped(enumerate(_cells(request), 1)):
        yield Row(request.path, number, cells)


def timed_columns(shards: Iterable[Path], columns: Iterable[Column]) -> frozenset[str]:
    """For `Dialect.timed`: those with a time of day in any shard, so that all keep midnight."""
    wanted, timed = set(map(fold_name, columns)), set[str]()
    for path in shards if wanted else ():
        with _table(path) as table:
            names = (name for name in table.schema_arrow.names if fold_name(name) in wanted - timed)
            timed |= {fold_name(name) for name in names if _has_hours(table, name)}
    return frozenset(timed)


def _cells(request: Request) -> Iterator[dict[Column, Cell]]:
    with _table(request.path) as table:
        header = table.schema_arrow.names
        request.check(header)
        names = {column: header[i] for column, i in request.match(header).items()}
        features = _features(table) if request.dialect.class_names else {}
        classes = {name: _class_names(features.get(name)) for name in names.values()}
        stamped = (name for name in classes if _is_stamped(table, name))
        timed = request.dialect.timed
        dates = {n for n in stamped if fold_name(n) not in timed and not _has_hours(table, n)}
        repeats = Repeats(request.path)
        for batch in table.iter_batches(_ROWS, columns=list(classes), use_threads=False):
            repeats.count(batch.nbytes, len(batch))
            columns = [
                _column(batch[name], classes[name], name in dates) for name in names.values()
            ]
            for cells in zip(*columns, strict=True):
                yield dict(zip(names, cells, strict=True))


@contextmanager
def _table(path: Path) -> Iterator[Any]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    with open_bytes(path) as file:
        try:
            table = ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            sizes = (max(g.total_byte_size, _LEAST_ROW_BYTES * g.num_rows) for g in groups)
            check_expansion(path, sum(sizes))
            yield table
        except (pyarrow.ArrowException, UnicodeError) as error:
            raise UserError(f"{path} is damaged or not a Parquet file.") from error
        except RecursionError as error:
            raise UserError(f"{path} has lists nested over {MAX_NESTING} deep.") from error


def _is_stamped(table: Any, name: str) -> bool:
    from pyarrow.types import is_timestamp

    return any(each.name == name and is_timestamp(each.type) for each in table.schema_arrow)


def _has_hours(table: Any, name: str) -> bool:
    """Whether a column has a timestamp that is not at midnight, where pandas stores dates."""
    if not _is_stamped(table, name):
        return False
    batches = table.iter_batches(columns=[name], use_threads=False)
    moments = (moment for batch in batches for moment in batch[name].unique().to_pylist())
    return any(isinstance(without_midnight(moment), datetime) for moment in moments)


def _column(array: Any, classes: dict[str, str | None], dates: bool) -> Iterator[Cell]:
    def named(cell: Cell) -> Cell:
        if isinstance(cell, tuple):
            return tuple(map(named, cell))
        return classes.get(cell, cell) if isinstance(cell, str) else cell

    values = array.to_pylist()
    cells = map(as_cell, map(without_midnight, values) if dates else values)
    return map(named, cells) if classes else cells


def _features(table: Any) -> dict[str, Any]:
    with suppress(LookupError, TypeError, ValueError):
        return dict(json.loads(table.schema_arrow.metadata[b"huggingface"])["info"]["features"])
    return {}


def _class_names(feature: Any) -> dict[str, str | None]:
    """What each number of a `ClassLabel` column, or of lists of them, stands for."""
    match feature:
        case {"_type": "ClassLabel", "names": [*names]}:
            return {"-1": None} | {str(i): str(name) for i, name in enumerate(names)}
        case [item] | {"feature": item}:
            return _class_names(item)
    return {}
