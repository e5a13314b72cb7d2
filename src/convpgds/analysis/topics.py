"""Filters as people read them, and scores of their quality."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from convpgds.analysis.phrases import Usage
from convpgds.text import Corpus

TOP_WORDS = 10


def describe_topics(filters: Tensor, words: list[str], usage: Usage) -> list[dict[str, Any]]:
    """One record for each filter, in the order of their ids. Probabilities are within a column."""
    masses = filters.sum(0)
    top = filters[1:].topk(min(TOP_WORDS, len(words) - 1), dim=0)  # word 0 is the unknown word
    probabilities, numbers = (top.values / masses).permute(2, 1, 0), top.indices.permute(2, 1, 0)

    def column(k: int, f: int) -> dict[str, Any]:
        pairs = zip(numbers[k, f].tolist(), probabilities[k, f].tolist(), strict=True)
        listed = [{"word": words[number + 1], "probability": share} for number, share in pairs]
        return {"mass": float(masses[f, k]), "words": listed}

    return [
        {
            "id": k,
            "weight": weight,
            "columns": [column(k, f) for f in range(filters.shape[1])],
            "phrases": phrases,
        }
        for k, (weight, phrases) in enumerate(zip(*usage, strict=True))
    ]


def shape_scores(filters: Tensor, usage: Usage) -> dict[str, float]:
    """Whether the filters are alive, spread over their columns, and different from each other."""
    weights = torch.tensor(usage.weights)
    top_phrases = {phrases[0]["text"] for phrases in usage.phrases if phrases}
    return {
        "topics/in_use": float((weights > 0.1 / len(weights)).sum()),
        "topics/heaviest_column": float(filters.sum(0).amax(0).cpu() @ weights),
        "topics/distinct_top_phrases": len(top_phrases) / len(weights),
    }


def coherence_scores(filters: Tensor, corpus: Corpus, indices: np.ndarray) -> dict[str, float]:
    """NPMI and diversity of each filter's top words, over all its columns. Higher is better.

    NPMI (Bouma 2009) counts the documents among `indices` that hold both words, and is -1 for a
    pair that never meets. Diversity is the share of the top words that are distinct.
    """
    top = filters[1:].sum(1).topk(min(TOP_WORDS, len(filters) - 1), dim=0).indices.T.cpu() + 1
    batch = corpus.batch(indices)
    documents = batch.document_of_sentence[batch.sentence_of_entry].numpy()
    present = sparse.csc_array(
        (np.ones(len(documents), bool), (documents, batch.words.numpy())),
        shape=(len(indices), len(filters)),
    )
    distinct = top.unique().numpy()
    scores = [_npmi(present[:, words].toarray()) for words in top.numpy()]
    return {
        "topics/npmi": float(np.mean(scores)),
        "topics/diversity": len(distinct) / top.numel(),
        "topics/absent_words": float((present[:, distinct].sum(0) == 0).sum()),
    }


def _npmi(present: np.ndarray) -> float:
    """The mean over pairs of the columns of `present` [documents, words]."""
    joint = present.T.astype(float) @ present / len(present)
    first, second = np.triu_indices(len(joint), 1)
    together, apart = joint[first, second], joint[first, first] * joint[second, second]
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.log(together / apart) / -np.log(together)
    scores = np.select([together == 0, together == 1], [-1.0, 1.0], scores)
    return float(scores.mean()) if len(scores) else 0.0
