"""The phrases that each filter stands for, counted in real text."""

from collections import Counter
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
    n_filters = filters.shape[2]
    tokens = torch.zeros(n_filters, dtype=torch.float64)
    found: list[Counter[tuple[int, ...]]] = [Counter() for _ in range(n_filters)]
    for block in in_blocks(corpus, indices, n_filters):
        batch = corpus.batch(block)
        assignments = sampler.infer(batch.to(filters.device)).assignments.cpu()
        tokens += torch.bincount(assignments[:, FILTER], minlength=n_filters)
        words = batch.words.tolist()
        for start, length, k in zip(
            *(a.tolist() for a in runs_of(batch, assignments)), strict=True
        ):
            found[k][tuple(words[start : start + length])] += 1
    vocabulary = corpus.codebook.words
    phrases = [
        [
            {"text": join_words([vocabulary[word] for word in run]), "count": counts[run]}
            for run in _best_runs(counts)
        ]
        for counts in found
    ]
    return Usage((tokens / tokens.sum()).tolist(), phrases)


def _best_runs(counts: Counter[tuple[int, ...]]) -> list[tuple[int, ...]]:
    """Frequent and long first. A lone word ranks only where a filter has too few phrases."""
    known = [run for run in counts if 0 not in run]
    known.sort(key=lambda run: (-counts[run] * (len(run) - 1) ** 2, -counts[run], run))
    return known[:PHRASES_KEPT]
