"""Where themes begin: at clusters of documents, above the words that tell none of them apart."""

import numpy as np
import torch
from torch import Tensor

from convpgds.errors import UserError
from convpgds.features.pieces import Pieces
from convpgds.features.sample import Sample
from convpgds.model.state import Globals
from convpgds.themes.background import find_background
from convpgds.themes.clusters import (
    DIRECTIONS_A_CLUSTER,
    agreed_clusters,
    refine_until_sure,
)

PIECES_A_THEME = 2


def start_themes(model: Globals, sample: Sample, key: int) -> Tensor:
    """Start `model`, and return the documents' thetas [J, M]: 0 outside the sample."""
    n_themes = model.settings.leaves
    check_size(sample.pieces, n_themes)
    rough = agreed_clusters(sample.vectors(DIRECTIONS_A_CLUSTER * n_themes), n_themes, key)
    clusters = refine_until_sure(sample.terms, rough).argmax(1)
    lost = ~np.isin(rough.argmax(1), clusters)  # a cluster that was emptied keeps its first rows
    memberships = np.eye(n_themes, dtype=np.float32)[np.where(lost, rough.argmax(1), clusters)]
    memberships = memberships[:, np.argsort(-memberships.sum(0), kind="stable")]
    background = find_background(sample.pieces.counts, memberships, sample.focus)
    return start_at(model, sample, memberships, background, key)


def check_size(pieces: Pieces, n_themes: int) -> None:
    if (n := int((pieces.counts.sum(1) > 0).sum())) < PIECES_A_THEME * n_themes:
        fix = f"Give model.themes={n // PIECES_A_THEME} or fewer" if n > 3 else "Add documents"
        raise UserError(
            f"{n_themes} themes need at least {PIECES_A_THEME * n_themes} documents with known "
            f"words, and there are {n}. {fix}, or split long texts with data.paragraphs=true."
        )


def start_at(
    model: Globals, sample: Sample, memberships: np.ndarray, background: np.ndarray, key: int
) -> Tensor:
    """Start `model` from the pieces' `memberships` [n, M] and the `background` [V] words."""
    corpus, pieces = sample.corpus, sample.pieces
    counts = pieces.counts.T @ memberships
    # The rest of the text counts as the sample does, and words that it lacks as background.
    totals, sampled = corpus.word_counts(corpus.train), counts.sum(1)
    counts = counts * (totals / sampled.clip(1e-9))[:, None]
    arrays = counts.astype(np.float32), (totals * (sampled == 0)).astype(np.float32), background
    theme_counts, background_counts, mask = map(torch.from_numpy, arrays)
    model.start_themes(theme_counts, background_counts, mask, key)
    thetas = torch.zeros(len(corpus), memberships.shape[1])
    return thetas.index_add_(0, torch.from_numpy(pieces.documents), torch.from_numpy(memberships))
