"""Filters as people read them, and scores of their shape."""

from typing import Any

import torch
from torch import Tensor

from convpgds.evaluation.coherence import TOP_WORDS
from convpgds.fitted.phrases import Usage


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
