"""The 8-bit encoders beside Sentence Transformers, and `predict` with the student."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import print_table

from bench.commands import fit
from bench.processes import fresh_cache, run_python, scratch_folder
from bench.setting import Setting, now
from bench.tables import read_table, recombined, written
from convpgds.features.encoders import ENGLISH, MULTILINGUAL, encode_with
from convpgds.features.model_files import fetch_model
from convpgds.features.student import teach
from convpgds.fitted.checkpoint import provenance_of, read_checkpoint, write_checkpoint

ROUNDS = 3  # the two encoders take turns, and each's best counts
TEST_SHARE, LABELLED_SHARE = 0.25, 0.05


def run_encoders(setting: Setting) -> None:
    from sentence_transformers import SentenceTransformer

    from convpgds.features.quantised import QuantisedBert

    def row(path: str | None, model: str, n_texts: int) -> list[str]:
        texts = read_table(path, min(n_texts, setting.documents or n_texts))["text"].tolist()
        folder = fetch_model(model)
        encoders = QuantisedBert(folder), SentenceTransformer(str(folder), device=setting.device)
        seconds, vectors = np.zeros((ROUNDS, 2)), {}
        for turn, which in np.ndindex(ROUNDS, 2):
            started = now()
            vectors[which] = encode_with(encoders[which], texts)
            seconds[turn, which] = now() - started
        ours, theirs = len(texts) / seconds.min(0)
        cosine = (vectors[0] * vectors[1]).sum(1).mean()
        names = Path(path or "generated").stem, model.rpartition("/")[2]
        return [*names, f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs:.1f}", f"{cosine:.3f}"]

    cases = [(setting.banking77, ENGLISH, 600), (setting.ag_news, ENGLISH, 200)]
    cases += [(setting.newsgroups, ENGLISH, 64), (setting.multilingual, MULTILINGUAL, 128)]
    header = "Texts a second", "Model", "8 bits", "Sentence Transformers", "Ratio", "Cosine"
    print_table(header, (row(*case) for case in [c for c in cases if c[0]] or cases[:1]))


def run_student(setting: Setting) -> None:
    """Accuracy is on held-out real texts. Recombined ones follow them, to make a long file.

    A rate leaves out the time that `predict` takes for 25 texts.
    """
    table = read_table(setting.ag_news, setting.documents).sample(frac=1, random_state=0)
    n_test = int(TEST_SHARE * len(table))
    test, train = table[:n_test], table[n_test:]

    def predict(folder: Path, texts: pd.DataFrame, student: bool) -> float:
        written(texts[["text"]], folder / "new.parquet")
        files = "ckpt=taught.ckpt", "data.path=new.parquet", "out=out.parquet", "overwrite=true"
        return run_python(folder, "-m", "convpgds", "predict", *files, f"{student=}").seconds

    def rows(folder: Path) -> Iterator[list[str]]:
        start, rates = predict(folder, test[:25], False), []
        for name, n_more in (("The encoder", 3 * n_test), ("`student=true`", 80 * n_test)):
            texts = pd.concat([test, recombined(test, n_more)])
            seconds = predict(folder, texts, student=bool(rates))
            rates.append(len(texts) / max(seconds - start, 0.1))
            given = pd.read_parquet(folder / "out.parquet")["label"][:n_test].fillna("")
            accuracy = np.mean(given.to_numpy() == test["label"].astype(str).to_numpy())
            speeds = f"{seconds:.1f}", f"{rates[-1]:,.0f}", f"{rates[-1] / rates[0]:.1f}"
            yield [name, f"{len(texts):,}", *speeds, f"{100 * accuracy:.1f}"]

    with scratch_folder() as folder:
        _train_with_student(setting, folder, train)
        header = "`predict` by", "Texts", "Seconds", "Texts a second", "Ratio", "Accuracy"
        print_table(header, rows(folder))


def _train_with_student(setting: Setting, folder: Path, train: pd.DataFrame) -> None:
    """Writes taught.ckpt. So small a corpus would get no student, so it is given one."""
    written(train, folder / "train.parquet")
    labelled = f"data.labelled={int(LABELLED_SHARE * len(train))}"
    with fresh_cache() as cache, patch.dict(os.environ, CONVPGDS_CACHE=str(cache)):
        fit(setting, folder, cache, "train", "data.path=train.parquet", labelled)
        content = read_checkpoint(folder / "run/checkpoints/best.ckpt")
        provenance = provenance_of(content)
        student = teach(train["text"].tolist(), provenance.reopen().encode)
    content["vectors"] = replace(provenance, student=student).state()
    write_checkpoint(folder / "taught.ckpt", content)
