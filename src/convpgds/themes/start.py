"""Where themes begin: at groups of texts, above the words that tell none of them apart."""

import numpy as np
import torch
from torch import Tensor

from convpgds.errors import UserError
from convpgds.features.sample import Sample
from convpgds.networks.assembly import Model
from convpgds.themes.background import find_background
from convpgds.themes.grouping import find_subthemes, find_themes
from convpgds.themes.layer import fit_layer

PIECES_A_LEAF = 2


def start_themes(model: Model, sample: Sample, key: int) -> Tensor:
    """Start `model`, and return the documents' thetas [J, M]: 0 outside the sample."""
    n_themes = model.globals.settings.themes
    check_size(sample, n_themes, "themes")
    themes = find_themes(sample.views, n_themes, np.random.default_rng(key))
    return start_at(model, sample, np.eye(n_themes, dtype=np.float32)[themes], [], key)


def check_size(sample: Sample, n: int, level: str) -> None:
    copies = sample.copies[sample.owners][sample.pieces.counts.sum(1) > 0]
    if (found := int(copies.clip(max=PIECES_A_LEAF).sum())) < PIECES_A_LEAF * n:
        most = found // PIECES_A_LEAF
        fix = f"Give model.{level}={most} or fewer" if most > 1 else "Add documents"
        corpus = sample.corpus
        if corpus.non_answers[corpus.train].all():
            raise UserError(
                "Every document is a non-answer, such as 'don't know'. Check data.text."
            )
        if len(copies) == 1 < copies[0]:
            raise UserError("Every document has the same text, or nearly. Check data.text.")
        raise UserError(
            f"{n} {level} need at least {PIECES_A_LEAF * n} documents with known words, not "
            f"counting many copies, and there are {found}. {fix}, or split long texts with "
            "data.paragraphs=true."
        )


def start_at(
    model: Model, sample: Sample, themes: np.ndarray, seeds: list[int], key: int
) -> Tensor:
    """`start_themes`, from the pieces' memberships of the `themes` [n, themes].

    The words `seeds` stay out of the background.
    """
    state, corpus, pieces, leaves = model.globals, sample.corpus, sample.pieces, themes
    if n_leaves := state.settings.subthemes:
        check_size(sample, n_leaves, "subthemes")
        found, parents = find_subthemes(
            sample.views, themes.argmax(1), themes.shape[1], n_leaves, np.random.default_rng(key)
        )
        leaves = np.eye(n_leaves, dtype=np.float32)[found]
        state.theme_of_subtheme.copy_(torch.from_numpy(parents))
    background = find_background(pieces.counts, themes, sample.focus, leaves)
    if sample.views.vectors is None and sample.terms.nnz:  # nothing places a text with no term
        placed = pieces.counts[np.diff(sample.terms.indptr) > 0]
        background |= (pieces.counts.sum(0) > 0) & (placed.sum(0) == 0)
    background[seeds] = False

    counts = pieces.counts.T @ (leaves * sample.views.voices[:, None])
    # The rest of the text counts as the sample does, and words that it lacks as background.
    totals, sampled = corpus.word_counts(sample.fitted_rows), counts.sum(1)
    counts = counts * (totals / sampled.clip(1e-9))[:, None]
    arrays = counts.astype(np.float32), (totals * (sampled == 0)).astype(np.float32), background
    theme_counts, background_counts, mask = map(torch.from_numpy, arrays)
    state.start_themes(theme_counts, background_counts, mask, key)
    if model.meaning is not None:
        model.meaning.set(*fit_layer(sample.views, leaves.argmax(1), leaves.shape[1]))
    thetas = torch.zeros(len(corpus), leaves.shape[1])
    return thetas.index_add_(0, torch.from_numpy(pieces.documents), torch.from_numpy(leaves))
