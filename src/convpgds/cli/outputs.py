"""Streaming a file of any size through a model, into a table."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from convpgds.analysis.frames import in_chunks, theme_table, with_kept
from convpgds.cli.columns import new_data
from convpgds.cli.inputs import refuse_unused
from convpgds.cli.settings import WithData
from convpgds.fitted.predictor import Predictor
from convpgds.io.storage import write_json
from convpgds.io.tables import Look, write_table
from convpgds.text import Corpus, read_documents
from convpgds.themes.records import subthemes_of

THEME_FILES = "themes.json", "documents.csv"

_ROWS = 20_000  # of documents.csv, in memory at once
OF_THE_PARTS = ["min_tokens", "documents", "labelled", "validation_share", "test_share"]
OF_THE_PARTS += ["validation_documents", "test_documents"]


def read_chunks(
    settings: WithData, predictor: Predictor, with_labels: bool = False
) -> Iterator[Corpus]:
    """Every row of the new data, a chunk at a time, with splits ignored."""
    refuse_unused(settings, predictor, "data", OF_THE_PARTS, "every row is used")
    data = new_data(settings, predictor, ["id", "label"] if with_labels else ["id"])
    data = replace(data, label=data.label if with_labels else None, split=None)
    with tqdm(unit=" rows", disable=None, leave=False) as progress:
        for chunk in in_chunks(read_documents(data), predictor.codebook, with_labels):
            yield chunk
            progress.update(len(chunk))


def write_rows(
    out: Path,
    settings: WithData,
    predictor: Predictor,
    tabulate: Callable[[Predictor, Corpus], pd.DataFrame],
    with_labels: bool = False,
) -> None:
    """`tabulate` gives a row, with a `status`, for each document. `data.keep` follows it."""
    refuse_unused(settings, predictor, "data", ("time", "group"), "data.keep copies a column")
    statuses: Counter[str] = Counter()
    kept = [str(column) for column in settings.data.keep]

    def frames() -> Iterator[pd.DataFrame]:
        for chunk in read_chunks(settings, predictor, with_labels):
            frame = tabulate(predictor, chunk)
            statuses.update(frame["status"])
            yield with_kept(frame, chunk, chunk.test, kept)

    write_table(out, frames(), look=Look(numeric=kept, headings=_named_ids(predictor)))
    print(f"Wrote {statuses.total():,} rows to {out}.{remark_on(statuses)}")


def _named_ids(predictor: Predictor) -> dict[str, str]:
    """For a workbook, a column such as `theme_3` with its name, or a topic's best phrase."""
    names = {f"theme_{each.id}": each.name for each in predictor.themes}
    names |= {f"subtheme_{each.id}": each.name for each in subthemes_of(predictor.themes)}
    names |= {f"topic_{k}": own[0]["text"] for k, own in enumerate(predictor.usage.phrases) if own}
    return {column: f"{column}: {name}" for column, name in names.items()}


def remark_on(statuses: Counter[str]) -> str:
    faults = [f"{n:,} {status}" for status, n in sorted(statuses.items()) if status != "ok"]
    return f" Status: {', '.join(faults)}." if faults else ""


def write_themes(out: Path, predictor: Predictor, corpus: Corpus) -> None:
    """`THEME_FILES`, in the folder of the run that learned from `corpus`."""
    themes, documents = (out / name for name in THEME_FILES)
    write_json(themes, [theme.to_record() for theme in predictor.themes])
    kept = [str(column) for column in predictor.plan.data.keep]
    blocks = np.array_split(np.arange(len(corpus)), len(corpus) // _ROWS + 1)
    tables = (with_kept(theme_table(predictor, corpus, own), corpus, own, kept) for own in blocks)
    write_table(documents, tables)
