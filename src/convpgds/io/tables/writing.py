"""Tables out: streamed, whole or not at all, and safe to open in a spreadsheet."""

import csv
import json
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from convpgds.errors import UserError
from convpgds.io.storage import atomic
from convpgds.io.tables.excel import escaped, fit_for_excel
from convpgds.io.tables.workbooks import Look, Sheet, as_input, save_sheets

if TYPE_CHECKING:
    from pandas import DataFrame

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}  # to some readers


def write_table(
    path: Path | str,
    frames: Iterable["DataFrame"],
    *,
    for_excel: bool = False,
    look: Look | None = None,
) -> None:
    """Write frames with the same columns, in turn, to .csv, .tsv, .parquet, .jsonl or .xlsx.

    In CSV and TSV, a cell that a spreadsheet would run gets a leading apostrophe. The others are
    verbatim. The index is not written. A bad file name is refused before any frame is made.
    `for_excel` is for a file that a person fills in: accents and long cells survive in Excel.
    Only a workbook has a `look`.
    """
    path = Path(path).expanduser()
    if path.suffix.lower() == ".xlsx":
        write_workbook(path, [(frames, look or Look())])
        return
    if (write := _WRITERS.get(path.suffix.lower())) is None:
        raise UserError(
            f"Cannot write {path}: the name must end in .csv, .tsv, .parquet, .jsonl or .xlsx."
        )
    with atomic(path) as unfinished:
        write(unfinished, map(_with_distinct_columns, frames))
        if for_excel and (delimiter := _DELIMITERS.get(path.suffix.lower())):
            fit_for_excel(unfinished, delimiter)


def write_workbook(path: Path, sheets: Sequence[Sheet]) -> None:
    with atomic(path) as unfinished:
        save_sheets(unfinished, [(map(_with_distinct_columns, own), look) for own, look in sheets])


def _with_distinct_columns(frame: "DataFrame") -> "DataFrame":
    """A user's own column follows ours, and gives way if it has the same name."""
    named = zip(frame.columns, frame.columns.duplicated(), strict=True)
    frame = frame.set_axis([as_input(name) if again else name for name, again in named], axis=1)
    if len(twice := frame.columns[frame.columns.duplicated()]):
        raise UserError(f"Two columns would be named {twice[0]!r}. Take it out of data.keep.")
    return frame


def _escaped(cell: object) -> object:
    return escaped(cell) if isinstance(cell, str) else cell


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
                ).with_metadata(table.schema.metadata)  # or pandas reads 2 beside a blank as 2.0
                writer = stack.enter_context(parquet.ParquetWriter(path, schema))
            writer.write_table(table.cast(writer.schema))
        if writer is None:
            parquet.write_table(pyarrow.table({}), path)


def _write_json_lines(path: Path, frames: Iterable["DataFrame"]) -> None:
    """Through `json`, since pandas' own writer rounds numbers. A blank is null."""
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        for frame in frames:
            known = frame.notna() & ~frame.isin([math.inf, -math.inf])
            for record in frame.astype(object).where(known, None).to_dict("records"):
                line = json.dumps(record, ensure_ascii=False, default=_plain)
                file.write(line.translate(_LINE_BREAKS) + "\n")


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


_WRITERS: dict[str, Callable[[Path, Iterable["DataFrame"]], None]] = {
    **{suffix: partial(_write_delimited, delimiter=mark) for suffix, mark in _DELIMITERS.items()},
    ".parquet": _write_parquet,
    ".jsonl": _write_json_lines,
}
