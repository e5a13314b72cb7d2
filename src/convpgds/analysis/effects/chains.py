"""The documents' shares in each of a model's chains, and each theme's counterpart in the others."""

from collections.abc import Iterable

import numpy as np

from convpgds.analysis.shares import document_shares, joined
from convpgds.analysis.trends import Shares
from convpgds.fitted.predictor import Predictor
from convpgds.text import Corpus

LEAST_LIKENESS = 0.5  # the correlation of a theme's shares with its counterpart's


def measure(
    predictor: Predictor, corpus: Corpus, rows: np.ndarray, level: str = "themes"
) -> list[Shares]:
    """The model's own shares, and then those of any further chain that it keeps."""
    chains = [predictor, *predictor.other_chains()]
    return [document_shares(chain.at_level(level), corpus, rows) for chain in chains]


def in_one(parts: Iterable[list[Shares]]) -> list[Shares]:
    """The `measure` of several chunks, one after another."""
    return [joined(chain) for chain in zip(*parts, strict=True)]


def counterparts(means: np.ndarray, other: np.ndarray) -> np.ndarray:
    """[M', M] 1 where a theme of `other` [n, M'] is part of the counterpart of one of `means`.

    Each goes to the theme that has most of its documents, so one that was split, or that the user
    merged, is still found. A column is 0 where that leaves nothing like the theme.
    """
    members = np.eye(means.shape[1])[(other.T @ means).argmax(1)]
    ours, theirs = (each - each.mean(0) for each in (means, other @ members))
    sizes = np.linalg.norm(ours, axis=0) * np.linalg.norm(theirs, axis=0)
    return members * ((ours * theirs).sum(0) > LEAST_LIKENESS * sizes)


def note_on_chains(predictor: Predictor) -> list[str]:
    if predictor.chains or predictor.plan.inference.chains == 1:
        return []
    return [
        "This checkpoint holds one of its run's chains, so no effect is checked in the others. "
        "They are in the best.ckpt of a finished run, but not after an update, nor from 0.1.0."
    ]
