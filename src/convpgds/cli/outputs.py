"""Streaming a file of any size through a model, into a table."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from convpgds.analysis.frames import in_chunks
from convpgds.cli.inputs import new_data, refuse_unused
from convpgds.cli.settings import WithData
from convpgds.predict.predictor import Predictor
from convpgds.tables import write_table
from convpgds.text import Corpus, read_documents

_OF_THE_PARTS = ["min_tokens", "documents", "labelled", "validation_share", "test_share"]
_OF_THE_PARTS += ["validation_documents", "test_documents"]


def read_chunks(settings: WithData, predictor: Predictor) -> Iterator[Corpus]:
    """Every row of the new data, a chunk at a time, with labels and splits ignored."""
    refuse_unused(settings, predictor, "data", _OF_THE_PARTS, "every row is used")
    data = replace(new_data(settings, predictor, ["id"]), label=None, split=None)
    with tqdm(unit=" rows", disable=None, leave=False) as progress:
        for chunk in in_chunks(read_documents(data), predictor.codebook):
            yield chunk
            progress.update(len(chunk))


def write_rows(
    out: Path,
    settings: WithData,
    predictor: Predictor,
    tabulate: Callable[[Predictor, Corpus], pd.DataFrame],
) -> None:
    """`tabulate` gives a row, with a `status`, for each document. `data.keep` follows it."""
    refuse_unused(settings, predictor, "data", ("time", "group"), "data.keep copies a column")
    statuses: Counter[str] = Counter()
    kept = [str(column) for column in settings.data.keep]

    def frames() -> Iterator[pd.DataFrame]:
        for chunk in read_chunks(settings, predictor):
            frame = tabulate(predictor, chunk)
            statuses.update(frame["status"])
            yield pd.concat([frame, chunk.columns.reindex(columns=kept)], axis=1)

    write_table(out, frames())
    faults = [f"{n:,} {status}" for status, n in sorted(statuses.items()) if status != "ok"]
    remark = f" Status: {', '.join(faults)}." if faults else ""
    print(f"Wrote {statuses.total():,} rows to {out}.{remark}")
