"""Where themes begin: at clusters of documents, above the words that tell none of them apart."""

import numpy as np
import torch
from torch import Tensor

from convpgds.errors import UserError
from convpgds.features.piece_vectors import encode_pieces
from convpgds.features.pieces import Pieces, cut_pieces
from convpgds.model.state import Globals
from convpgds.text import Corpus
from convpgds.text.batches import sample_by_tokens, sample_documents
from convpgds.themes.background import find_background
from convpgds.themes.clusters import (
    DIRECTIONS_A_CLUSTER,
    agreed_clusters,
    latent_vectors,
    refine_until_sure,
    smooth,
    weigh_terms,
)

MAX_PIECES, MAX_TOKENS = 15_000, 3_000_000  # a larger corpus starts from a sample
PIECES_A_THEME = 2


def start_themes(model: Globals, corpus: Corpus, key: int, encoder: str | None = None) -> Tensor:
    """Start `model`, and return the documents' thetas [J, M]: 0 outside the sample.

    `encoder` names a pretrained sentence encoder, to stand in for the corpus's own vectors.
    """
    pieces, n_themes = sample_pieces(corpus), model.settings.themes
    check_size(pieces, n_themes)
    focus = pieces.focus()
    terms = weigh_terms(pieces.counts, focus)
    if encoder is None:
        vectors = latent_vectors(terms, DIRECTIONS_A_CLUSTER * n_themes)
    else:
        vectors = smooth(encode_pieces(encoder, corpus, pieces))
    rough = agreed_clusters(vectors, n_themes, key)
    clusters = refine_until_sure(terms, rough).argmax(1)
    lost = ~np.isin(rough.argmax(1), clusters)  # a cluster that was emptied keeps its first rows
    memberships = np.eye(n_themes, dtype=np.float32)[np.where(lost, rough.argmax(1), clusters)]
    memberships = memberships[:, np.argsort(-memberships.sum(0), kind="stable")]
    background = find_background(pieces.counts, memberships, focus)
    return start_at(model, corpus, pieces, memberships, background, key)


def sample_pieces(corpus: Corpus, most: int = MAX_PIECES) -> Pieces:
    """A fixed sample of the training text, of at most `most` pieces."""
    indices = sample_by_tokens(corpus, sample_documents(corpus.train, most), MAX_TOKENS)
    pieces = cut_pieces(corpus, indices)
    kept = sample_documents(np.arange(len(pieces.documents)), most)
    return Pieces(pieces.counts[kept], pieces.documents[kept])


def check_size(pieces: Pieces, n_themes: int) -> None:
    if (n := int((pieces.counts.sum(1) > 0).sum())) < PIECES_A_THEME * n_themes:
        fix = f"Give model.themes={n // PIECES_A_THEME} or fewer" if n > 3 else "Add documents"
        raise UserError(
            f"{n_themes} themes need at least {PIECES_A_THEME * n_themes} documents with known "
            f"words, and there are {n}. {fix}, or split long texts with data.paragraphs=true."
        )


def start_at(
    model: Globals,
    corpus: Corpus,
    pieces: Pieces,
    memberships: np.ndarray,
    background: np.ndarray,
    key: int,
) -> Tensor:
    """Start `model` from the pieces' `memberships` [n, M] and the `background` [V] words."""
    counts = pieces.counts.T @ memberships
    # The rest of the text counts as the sample does, and words that it lacks as background.
    totals, sampled = corpus.word_counts(corpus.train), counts.sum(1)
    counts = counts * (totals / sampled.clip(1e-9))[:, None]
    arrays = counts.astype(np.float32), (totals * (sampled == 0)).astype(np.float32), background
    theme_counts, background_counts, mask = map(torch.from_numpy, arrays)
    model.start_themes(theme_counts, background_counts, mask, key)
    thetas = torch.zeros(len(corpus), memberships.shape[1])
    return thetas.index_add_(0, torch.from_numpy(pieces.documents), torch.from_numpy(memberships))
