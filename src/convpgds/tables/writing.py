"""Tables out: streamed, whole or not at all, and safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from convpgds.errors import UserError
from convpgds.storage import atomic

if TYPE_CHECKING:
    from pandas import DataFrame

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def write_table(path: Path | str, frames: Iterable["DataFrame"]) -> None:
    """Write frames with the same columns, one after another, to .csv, .tsv or .parquet.

    In CSV and TSV, a cell that a spreadsheet would run gets a leading apostrophe. Parquet is
    verbatim. The index is not written. A bad file name is refused before any frame is made.
    """
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".tsv", ".parquet"):
        raise UserError(f"Cannot write {path}: the name must end in .csv, .tsv or .parquet.")
    with atomic(path) as partial:
        if suffix == ".parquet":
            _write_parquet(partial, frames)
        else:
            _write_delimited(partial, frames, "," if suffix == ".csv" else "\t")


def _escaped(cell: object) -> object:
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def _write_delimited(path: Path, frames: Iterable["DataFrame"], delimiter: str) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        for i, frame in enumerate(frames):
            safe = frame.rename(columns=lambda name: _escaped(str(name)))
            texts = list(safe.columns)
            for place, dtype in enumerate(frame.dtypes):
                if dtype.kind not in "biufM":
                    cells = frame.iloc[:, place].astype(object).map(_escaped)
                    safe.isetitem(place, cells)
                    texts += map(str, cells)
            # Older Pythons leave a lone carriage return unquoted, where it would start a new row.
            quoting = csv.QUOTE_ALL if "\r" in "".join(texts) else csv.QUOTE_MINIMAL
            safe.to_csv(
                file,
                sep=delimiter,
                header=i == 0,
                index=False,
                quoting=quoting,
                lineterminator="\n",
            )


def _write_parquet(path: Path, frames: Iterable["DataFrame"]) -> None:
    import pyarrow
    from pyarrow import parquet

    with ExitStack() as stack:
        writer = None
        for frame in frames:
            table = pyarrow.Table.from_pandas(frame, preserve_index=False)
            if writer is None:  # a column that starts with only blanks is taken to be text
                schema = pyarrow.schema(
                    field.with_type(pyarrow.string()) if field.type == pyarrow.null() else field
                    for field in table.schema
                )
                writer = stack.enter_context(parquet.ParquetWriter(path, schema))
            writer.write_table(table.cast(writer.schema))
        if writer is None:
            parquet.write_table(pyarrow.table({}), path)
