"""How much of each document, and of each word, belongs to each theme."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from convpgds.features.reading import Reading
from convpgds.inference.themes import filter_rates
from convpgds.kernels.batch import group_sums
from convpgds.model.state import Globals
from convpgds.themes.records import Theme

Array = TypeVar("Array", np.ndarray, Tensor)

SECOND_SHARE = 0.5  # of the first subject, which makes a second however short the text
LEAST_SHOWN = 0.2  # of a document's themes; less is too little to stand for the whole
_LEAST_TOKENS = 1e-4


def document_themes(reading: Reading) -> Tensor:
    """[J, M] the tokens that each of the model's own themes explains.

    The words and the evidence divide them together, and evidence alone is worth one token.
    Every output's themes of a document are these, summed by `tokens_by` and then `to_shares`.
    """
    tokens = reading.by_document(reading.sentence_tokens) * reading.readable[:, None]
    model, evidence = reading.reader.model.globals, reading.batch.evidence
    tokens = model.by_theme(tokens)[:, 1:]
    weights, total = tokens, tokens.sum(1, keepdim=True)
    if evidence is not None:
        weights = tokens + evidence
        total = total.maximum(weights.sum(1, keepdim=True).clamp_max(1))
    weights = weights * _is_clear(weights, model, reading.reader.evaluation.second_subject)
    return weights * total / weights.sum(1, keepdim=True).clamp_min(1e-30)


def _is_clear(weights: Tensor, model: Globals, least_tokens: float) -> Tensor:
    """bool [J, M] false in a theme with too little to be a second subject, which is only doubt."""
    leaves = torch.arange(weights.shape[1], device=weights.device)
    parents = model.theme_of_subtheme if model.settings.subthemes else leaves
    themes = group_sums(weights, parents, model.settings.themes, dim=1)
    least = (SECOND_SHARE * themes.amax(1, keepdim=True)).clamp_max(least_tokens)
    return (themes >= least)[:, parents]


def tokens_by(themes: Sequence[Theme], tokens: Array, model: Globals) -> Array:
    """[J, len(themes)] from `document_themes`. A document that is all about others gets none."""
    members = members_of(themes, model)
    own = tokens @ (tokens.new_tensor(members) if isinstance(tokens, Tensor) else members)
    return own * (own.sum(1) >= LEAST_SHOWN * tokens.sum(1))[:, None]


def members_of(themes: Sequence[Theme], model: Globals) -> np.ndarray:
    """[M, len(themes)] 1 where one of the model's own themes is part of a user's."""
    owners = model.theme_of_filter.cpu().numpy()
    members = np.zeros((model.settings.leaves, len(themes)), np.float32)
    for column, theme in enumerate(themes):
        members[owners[theme.topics], column] = 1
    return members


def theme_rates(themes: Sequence[Theme], model: Globals) -> tuple[np.ndarray, np.ndarray]:
    """Each word's rate in an average position: from each theme [V, n], and from all else [V]."""
    by_filter = filter_rates(model).double()
    members = torch.zeros(model.settings.filters, len(themes)).to(by_filter)
    for column, theme in enumerate(themes):
        members[theme.topics, column] = 1
    rates = by_filter @ members * ~model.background_words[:, None]
    return rates.cpu().numpy(), (by_filter @ (1 - members.sum(1))).cpu().numpy()


def to_shares(tokens: Array) -> Array:
    """[n, M] expected tokens as shares. A row with no word of any theme is NaN."""
    padded = tokens + _LEAST_TOKENS / max(tokens.shape[1], 1)
    shares = padded / padded.sum(1)[:, None]
    shares[tokens.sum(1) < _LEAST_TOKENS] = np.nan
    return shares


def heaviest(shares: np.ndarray) -> np.ndarray:
    """[n] the column of each row's largest share, or -1 for a row of NaN."""
    return np.where(np.isnan(shares).any(1), -1, shares.argmax(1))
