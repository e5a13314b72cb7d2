"""From a raw file to themes by words alone, beside tomotopy's LDA. Needs `peers`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from common import print_table
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from bench.commands import WORDS_ALONE, explore, warm_up
from bench.processes import COST_HEADER, Cost, run_python, scratch_folder
from bench.setting import Setting
from bench.tables import read_table, written
from convpgds.analysis.theme_scores import agreement
from convpgds.evaluation.coherence import TOP_WORDS, word_scores
from convpgds.text import Corpus, DataSettings, prepare_documents, read_documents


class Found(NamedTuple):
    cost: Cost
    rows: np.ndarray  # [n] the documents that got shares
    shares: np.ndarray  # [n, M]
    words: list[list[str]]  # [M] each theme's best


def run(setting: Setting) -> None:
    """As many themes as the file has labels, which are otherwise used for scoring alone."""
    warm_up(setting, WORDS_ALONE)
    table = read_table(setting.newsgroups, setting.documents)
    labels, n_themes = table["label"].to_numpy(), table["label"].nunique()
    with scratch_folder() as folder:
        path = written(table, folder / "documents.parquet")
        rounds = [
            (
                _explore(setting, path, n_themes, f"seed={seed}"),
                _explore(setting, path, n_themes, f"seed={seed}", "model.subthemes=0"),
                _lda(path, n_themes, seed),
            )
            for seed in range(setting.seeds)
        ]
        whole = {"split": None, "validation_share": 0, "test_share": 0, "max_tokens": 100_000}
        settings = DataSettings(path=str(path), vocabulary_size=200_000, **whole)
        corpus = prepare_documents(read_documents(settings), settings, 0)

    def rows() -> Iterator[list[str]]:
        names = "`convpgds explore`", "With `model.subthemes=0`", "tomotopy's LDA"
        theirs = np.mean([each[-1].cost.seconds for each in rounds])
        for name, runs in zip(names, zip(*rounds, strict=True), strict=True):
            cost = Cost(*np.mean([each.cost for each in runs], 0))
            scores = np.mean([_scores(each, labels, corpus) for each in runs], 0)
            yield [
                name,
                *cost.cells(),
                f"{cost.seconds / theirs:.2f}",
                *(f"{score:.3f}" for score in scores),
            ]

    scores = "Share of LDA's time", "NMI", "Rescaled", "NPMI", "Diversity"
    print_table((f"{n_themes} themes, mean of {setting.seeds}", *COST_HEADER, *scores), rows())


def _explore(setting: Setting, path: Path, n_themes: int, *overrides: str) -> Found:
    found = explore(setting, path, WORDS_ALONE, f"model.themes={n_themes}", *overrides)
    shares = found.documents.filter(regex=r"^theme_\d+$").to_numpy()
    words = [[each["word"] for each in theme["words"]] for theme in found.themes]
    return Found(found.cost, np.arange(len(shares)), shares, words)


def _lda(path: Path, n_topics: int, seed: int) -> Found:
    with scratch_folder() as folder:
        (folder / "stop_words.txt").write_text("\n".join(ENGLISH_STOP_WORDS))
        script = Path(__file__).resolve().with_name("peer_lda.py")
        cost = run_python(folder, "-P", script, path, n_topics, seed, torch.get_num_threads())
        result = json.loads((folder / "lda.json").read_text())
    return Found(cost, np.array(result["rows"]), np.array(result["shares"]), result["words"])


def _scores(found: Found, labels: np.ndarray, corpus: Corpus) -> list[float]:
    """Rescaled shares are divided by the root of their mean, so that no broad topic wins all.

    A word that our tokeniser does not know is left out, and so costs its topic no coherence.
    """
    numbers = (corpus.codebook.word_numbers(words[:TOP_WORDS]) for words in found.words)
    scores = word_scores([each[each > 0] for each in numbers], corpus, corpus.train)
    rescaled = found.shares / np.sqrt(np.nanmean(found.shares, 0))
    agreements = (agreement(labels[found.rows], shares) for shares in (found.shares, rescaled))
    return [*agreements, scores["npmi"], scores["diversity"]]
