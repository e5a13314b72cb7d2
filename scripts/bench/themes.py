"""The wait from a raw file to themes, beside tomotopy's LDA. Needs the `peers` extra."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from common import print_table
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from bench.generated import N_SUBJECTS, short_documents
from bench.processes import COST_HEADER, Cost, run_python, scratch_folder
from bench.setting import Setting
from convpgds.analysis.theme_scores import agreement
from convpgds.evaluation.coherence import TOP_WORDS, word_scores
from convpgds.text import Corpus, DataSettings, prepare


class Found(NamedTuple):
    cost: Cost
    rows: np.ndarray  # [n] the documents that got shares
    shares: np.ndarray  # [n, M]
    words: list[list[str]]  # [M] each theme's best


def run(setting: Setting) -> None:
    """As many themes as the file has labels, which are otherwise used for scoring alone."""
    with scratch_folder() as folder:
        sample = _generate(folder / "sample.parquet", 300)
        _explore(sample, N_SUBJECTS, 0, setting.device)  # compiles the kernels
        path = Path(setting.newsgroups or _generate(folder / "all.parquet", 15_000)).resolve()
        labels = pd.read_parquet(path, columns=["label"])["label"].to_numpy()
        n_themes, seeds = len(set(labels)), range(1 if setting.quick else 3)
        pairs = [
            (_explore(path, n_themes, seed, setting.device), _lda(path, n_themes, seed))
            for seed in seeds
        ]
        whole = {"split": None, "validation_share": 0, "test_share": 0, "max_tokens": 100_000}
        corpus = prepare(DataSettings(path=str(path), vocabulary_size=200_000, **whole), 0)

    def rows() -> Iterator[list[str]]:
        names = "`convpgds explore`", "tomotopy's LDA, 1,000 iterations"
        for name, runs in zip(names, zip(*pairs, strict=True), strict=True):
            cost = Cost(*np.mean([each.cost for each in runs], 0))
            scores = np.mean([_scores(each, labels, corpus) for each in runs], 0)
            yield [name, *cost.cells(), *(f"{score:.3f}" for score in scores)]

    scores = "NMI", "NMI, rescaled", "NPMI", "Diversity"
    print_table((f"{n_themes} themes, mean of {len(seeds)}", *COST_HEADER, *scores), rows())
    ratios = (f"{ours.cost.seconds / theirs.cost.seconds:.2f}" for ours, theirs in pairs)
    print(f"\nexplore's time over LDA's, for each seed: {', '.join(ratios)}.")


def _generate(path: Path, n_documents: int) -> Path:
    rows = [(each.text, each.labels[0]) for each in short_documents(n_documents)]
    pd.DataFrame(rows, columns=["text", "label"]).to_parquet(path)
    return path


def _explore(path: Path, n_themes: int, seed: int, device: str) -> Found:
    chosen = [f"data.path='{path}'", f"model.themes={n_themes}", f"seed={seed}", "out=run"]
    chosen += [f"trainer.accelerator={device}", "trainer.enable_progress_bar=false"]
    with scratch_folder() as folder:
        cost = run_python(folder, "-m", "convpgds", "explore", *chosen)
        shares = pd.read_csv(folder / "run/documents.csv").filter(regex=r"^theme_\d+$").to_numpy()
        themes = json.loads((folder / "run/themes.json").read_text())
    words = [[each["word"] for each in theme["words"]] for theme in themes]
    return Found(cost, np.arange(len(shares)), shares, words)


def _lda(path: Path, n_topics: int, seed: int) -> Found:
    with scratch_folder() as folder:
        (folder / "stop_words.txt").write_text("\n".join(ENGLISH_STOP_WORDS))
        script = Path(__file__).resolve().with_name("lda.py")
        cost = run_python(folder, "-P", script, path, n_topics, seed, torch.get_num_threads())
        result = json.loads((folder / "lda.json").read_text())
    return Found(cost, np.array(result["rows"]), np.array(result["shares"]), result["words"])


def _scores(found: Found, labels: np.ndarray, corpus: Corpus) -> list[float]:
    """Rescaled shares are divided by the root of their mean, so that no broad topic wins all.

    A word that our tokeniser does not know is left out, and so costs its topic no coherence.
    """
    numbers = (corpus.codebook.word_numbers(words[:TOP_WORDS]) for words in found.words)
    scores = word_scores([each[each > 0] for each in numbers], corpus, corpus.train)
    rescaled = found.shares / np.sqrt(found.shares.mean(0))
    agreements = (agreement(labels[found.rows], shares) for shares in (found.shares, rescaled))
    return [*agreements, scores["npmi"], scores["diversity"]]
