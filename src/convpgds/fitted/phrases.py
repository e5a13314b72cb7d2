"""The phrases that each filter stands for, counted in real text."""

from typing import Any, NamedTuple

import numpy as np
import regex
import torch
from torch import Tensor

from convpgds.inference.held import HeldSampler
from convpgds.kernels.batch import Batch
from convpgds.kernels.records import COLUMN, FILTER
from convpgds.text import Corpus
from convpgds.text.batches import in_blocks

PHRASES_KEPT = 20
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
_NEEDLESS_SPACE = regex.compile(f"(?<={_UNSPACED}) (?={_UNSPACED})")


class Usage(NamedTuple):
    """How the filters are used in a sample of the training text. Plain data, for checkpoints."""

    weights: list[float]  # [K] share of the tokens
    phrases: list[list[dict[str, Any]]]  # [K] lists of {text, count}, best first


def join_words(words: list[str]) -> str:
    return _NEEDLESS_SPACE.sub("", " ".join(words))


def runs_of(batch: Batch, assignments: Tensor) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Start, length and filter of each run of tokens that one placed filter explains."""
    _, column, k = (assignments.cpu().numpy()[:, field] for field in (0, COLUMN, FILTER))
    continues = (np.diff(k) == 0) & (np.diff(column) == 1) & (batch.columns[1:] > 0).cpu().numpy()
    starts = np.flatnonzero(np.concatenate([[True], ~continues]))[: len(k)]
    return starts, np.diff(starts, append=len(k)), k[starts]


def measure_usage(sampler: HeldSampler, corpus: Corpus, indices: np.ndarray) -> Usage:
    """Sample the documents' assignments, and count the runs that each filter holds."""
    filters = sampler.local.model.filters
    _, width, n_filters = filters.shape
    tokens = torch.zeros(n_filters, dtype=torch.float64)
    found = [np.zeros((0, 1 + width), np.int32)]
    for block in in_blocks(corpus, indices, n_filters):
        batch = corpus.batch(block)
        assignments = sampler.infer(batch.to(filters.device)).assignments.cpu()
        tokens += torch.bincount(assignments[:, FILTER], minlength=n_filters)
        starts, lengths, owners = runs_of(batch, assignments)
        words = batch.words.numpy().take(starts[:, None] + np.arange(width), mode="clip")
        words[np.arange(width) >= lengths[:, None]] = -1
        found.append(np.c_[owners, words][(words != 0).all(1)].astype(np.int32))
    phrases: list[list[dict[str, Any]]] = [[] for _ in range(n_filters)]
    for count, k, *run in _best_runs(np.concatenate(found)).tolist():
        text = join_words([corpus.codebook.words[word] for word in run if word > 0])
        phrases[k].append({"text": text, "count": count})
    return Usage((tokens / tokens.sum()).tolist(), phrases)


def _best_runs(runs: np.ndarray) -> np.ndarray:
    """Rows of (count, filter, words), from a row of (filter, words padded with -1) for each run.

    Frequent and long first. A lone word ranks only where a filter has too few phrases.
    """
    runs = runs[np.lexsort(runs.T[::-1])]
    firsts = np.flatnonzero(np.diff(runs, axis=0, prepend=-2).any(1))
    runs, counts = runs[firsts], np.diff(firsts, append=len(runs))
    scores = counts * ((runs[:, 1:] > 0).sum(1) - 1) ** 2
    ranked = np.c_[counts, runs][np.lexsort((-counts, -scores, runs[:, 0]))]
    ranks = np.arange(len(ranked)) - np.searchsorted(ranked[:, 1], ranked[:, 1])
    return ranked[ranks < PHRASES_KEPT]
