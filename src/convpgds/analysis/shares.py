"""Each document's share of each theme, and how unsure the model is of it."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from convpgds.analysis.trends import Shares
from convpgds.fitted.predictor import Predictor
from convpgds.text import Corpus
from convpgds.themes.shares import to_shares


def document_shares(predictor: Predictor, corpus: Corpus, rows: np.ndarray) -> Shares:
    """The means are those of `Predictor.theme_shares`, NaN included."""
    return shares_from_tokens(predictor, corpus, rows, predictor.theme_tokens(corpus, rows))


def shares_from_tokens(
    predictor: Predictor, corpus: Corpus, rows: np.ndarray, tokens: np.ndarray
) -> Shares:
    """From `theme_tokens` [n, M]. The variances are those of a Dirichlet of that many tokens."""
    ids, prior = [theme.id for theme in predictor.themes], predictor.plan.model.theme_prior
    means = to_shares(tokens).astype(float)
    variances = means * (1 - means) / (tokens.sum(1, keepdims=True) + prior * len(ids) + 1)
    densities = pd.Series(tokens.sum(1, float) / corpus.token_counts[rows].clip(1))
    return Shares(pd.DataFrame(means, columns=ids), pd.DataFrame(variances, columns=ids), densities)


def joined(parts: Iterable[Shares]) -> Shares:
    """The shares of several chunks, one after another."""
    return Shares(*(pd.concat(frames, ignore_index=True) for frames in zip(*parts, strict=True)))
