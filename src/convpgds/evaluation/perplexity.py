"""Masked perplexity: how well the model predicts words that it was not shown. Lower is better."""

import math
from typing import NamedTuple

import numpy as np
import torch

from convpgds.inference.held import HeldSampler
from convpgds.text import Corpus
from convpgds.text.batches import in_blocks

HIDDEN_SHARE = 0.1


class Perplexity(NamedTuple):
    masked: float
    unigram: float  # of the same tokens


def masked_perplexity(
    sampler: HeldSampler, corpus: Corpus, indices: np.ndarray, word_counts: np.ndarray
) -> Perplexity | None:
    """Hide a seeded tenth of the tokens, and score the known words among them.

    `word_counts` [V] are training's, for the unigram. None if no token could be scored.
    """
    filters = sampler.local.model.filters
    unigram = np.log((word_counts + 0.5) / (word_counts + 0.5).sum())
    rng, totals, n_scored = np.random.default_rng(0), np.zeros(2), 0
    for block in in_blocks(corpus, indices, filters.shape[2]):
        batch = corpus.batch(block)
        hidden = torch.from_numpy(rng.random(batch.n_positions) < HIDDEN_SHARE)
        inferred = sampler.infer(batch.to(filters.device), hidden.to(filters.device))
        scored = hidden & (batch.words > 0)
        logs = inferred.probabilities.cpu()[scored].double().log()
        totals += float(logs.sum()), unigram[batch.words[scored].numpy()].sum()
        n_scored += len(logs)
    return Perplexity(*(math.exp(-total / n_scored) for total in totals)) if n_scored else None
