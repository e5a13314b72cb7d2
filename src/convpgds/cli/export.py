"""`convpgds export`"""

import shlex
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from convpgds.analysis import frames
from convpgds.cli.inputs import corpus_if_any, inputs_of, open_predictor, with_own_probe
from convpgds.cli.settings import Export
from convpgds.fitted.predictor import Predictor
from convpgds.io.runs import claim_folder
from convpgds.io.staging import EXPORTING
from convpgds.io.storage import atomic, write_json
from convpgds.io.tables import write_table
from convpgds.text import Corpus
from convpgds.text.batches import sample_documents

_TABLES = ("words", "factor_weights", "transitions_forward", "transitions_backward")
_FILES = ("filters.npy", "topics.json", "sentences.parquet")


def run(settings: Export) -> None:
    out, suffix, predictor = settings.out, settings.format, open_predictor(settings)
    names = *_FILES, *(f"{name}.{suffix}" for name in (*_TABLES, "filter_pairs"))
    inputs = inputs_of(settings, predictor)
    with claim_folder(out, names, settings.overwrite, inputs, stage_name=EXPORTING) as (_, folder):
        corpus = None if settings.documents == 0 else corpus_if_any(settings, predictor)
        written = _export_model(predictor, folder, suffix)
        if corpus is not None:
            rows = sample_documents(np.arange(len(corpus)), settings.documents or len(corpus))
            predictor = with_own_probe(settings, predictor, corpus)
            written += _export_documents(predictor, corpus, rows, settings, folder)
    print(f"Wrote to {out}: {', '.join(path.name for path in written)}.")
    if corpus is not None:
        print(
            "To decompose the counts:\n"
            f"  convpgds tucker data.path={shlex.quote(str(out / written[-1].name))} "
            f"'data.modes=[filter,next_filter,class]' out={shlex.quote(str(out / 'tucker'))}"
        )


def _export_model(predictor: Predictor, out: Path, suffix: str) -> list[Path]:
    written = [out / "filters.npy", out / "topics.json"]
    with atomic(written[0]) as partial:
        np.save(partial, predictor.model.globals.filters.cpu().numpy())
    write_json(written[1], predictor.topics())
    tables = {
        "words": pd.DataFrame({"word": predictor.codebook.words, "count": predictor.word_counts}),
        "factor_weights": frames.factor_weights(predictor),
    }
    for direction in frames.directions_of(predictor):
        matrix = frames.transitions(predictor, direction)
        matrix = matrix.add_prefix(f"{matrix.columns.name}_")
        tables[f"transitions_{direction}"] = matrix.reset_index()
    for name, table in tables.items():
        written.append(out / f"{name}.{suffix}")
        write_table(written[-1], [table])
    return written


def _export_documents(
    predictor: Predictor, corpus: Corpus, rows: np.ndarray, settings: Export, out: Path
) -> list[Path]:
    suffix, pairs = settings.format, frames.PairCounter(predictor, corpus)
    kept = [str(column) for column in settings.data.keep]

    def sentences() -> Iterator[pd.DataFrame]:
        with tqdm(total=len(rows), unit=" documents", disable=None, leave=False) as progress:
            for reading in predictor.reader.read_all(corpus, rows):
                pairs.add(reading)
                table, batch = frames.sentences(predictor, corpus, reading), reading.batch
                owners = batch.keys[batch.document_of_sentence].cpu().numpy()
                yield frames.with_kept(table, corpus, owners, kept)
                progress.update(batch.n_documents)

    written = [out / "sentences.parquet", out / f"filter_pairs.{suffix}"]
    write_table(written[0], sentences())
    write_table(written[1], [pairs.table()])
    return written
