"""How often the intervals of `trends` hold the true share, from simulated text to the table.

    accuracy.py trends

Five themes of unequal size overlap in their words. Each document mixes them, and each year has a
mixture of its own. The model is fitted to the text, so its errors count too. The words mean
nothing, so no encoder reads them.
"""

from argparse import ArgumentParser, Namespace

import numpy as np
import pandas as pd
from common import print_table
from scipy.optimize import linear_sum_assignment

from convpgds import ConvPGDS

USUAL = np.array([0.35, 0.25, 0.2, 0.12, 0.08])
N_WORDS, N_GRAMMAR = 400, 20
SENTENCES, WORDS = 6, 5  # and as many words of grammar
YEARS = 40
LEAST_DOCUMENTS = 1_200


def simulate(n: int, seed: int) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """text and year; each document's mixture [n, M]; and each year's mean [YEARS, M]."""
    rng = np.random.default_rng(seed)
    themes = rng.dirichlet(np.full(N_WORDS, 0.05), len(USUAL))
    means, years = rng.dirichlet(20 * USUAL, YEARS), np.arange(n) % YEARS
    mixtures, texts = np.array([rng.dirichlet(0.5 * means[year]) for year in years]), []
    for mixture in mixtures:
        sentences = []
        for theme in rng.choice(len(USUAL), SENTENCES, p=mixture):
            words = rng.choice(N_WORDS, WORDS, p=themes[theme])
            sentences.append(" ".join(f"G{rng.integers(N_GRAMMAR)} w{word}" for word in words))
        texts.append(". ".join(sentences))
    return pd.DataFrame({"text": texts, "year": 1900 + years}), mixtures, means


def coverage(size: int, seed: int) -> pd.Series:
    """With `size` documents a year: the share of intervals that are right, and their width."""
    table, mixtures, means = simulate(max(size * YEARS, LEAST_DOCUMENTS), seed)
    model = ConvPGDS(n_themes=len(USUAL), seed=seed, sentence_encoder=None).fit(table["text"])
    overlaps = model.transform_themes(table["text"]).to_numpy().T @ mixtures
    planted = linear_sum_assignment(overlaps, maximize=True)[1]
    # Small bins come from parts of the corpus, so that each fit has enough text.
    parts = np.arange(len(table)) // (size * YEARS)
    found = model.trends(table["text"], table["year"], parts, period="year")
    truth = means[found["time"].astype(int) - 1900, planted[found["theme"]]]
    covered = (found["low"] <= truth) & (truth <= found["high"])
    return pd.Series({"covered": covered.mean(), "width": (found["high"] - found["low"]).mean()})


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--sizes", type=int, nargs="+", default=[5, 30, 200])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])


def run(options: Namespace) -> None:
    def row(size: int) -> tuple[int, str, str]:
        mean = pd.DataFrame([coverage(size, seed) for seed in options.seeds]).mean()
        return size, f"{mean['covered']:.1%}", f"{mean['width']:.2f}"

    print_table(["Documents a bin", "Covered", "Mean width"], map(row, options.sizes))
