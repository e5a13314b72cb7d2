"""The report's scores: training's own where they fit, and otherwise those of a bounded sample."""

import json
import math
from copy import copy
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from convpgds.analysis.frames import class_marks, predicted_marks
from convpgds.analysis.scorecard import Metrics, evaluate
from convpgds.fitted.predictor import Predictor
from convpgds.fitted.topics import shape_scores
from convpgds.text import Corpus

_PERPLEXITY_TOKENS = 100_000


class Outcomes(NamedTuple):
    """Given and predicted classes of labelled, held-out documents."""

    given: np.ndarray  # bool [n, classes]
    predicted: np.ndarray  # bool [n, classes]

    def wrong(self) -> np.ndarray:
        return (self.given != self.predicted).any(1)

    def confusion(self) -> np.ndarray:
        """[given, predicted] counts, for one label a document."""
        return self.given.T.astype(int) @ self.predicted

    def by_class(self) -> pd.DataFrame:
        """A row for each class that occurs, by its number, the most frequent first."""
        hits = (self.given & self.predicted).sum(0)
        table = pd.DataFrame({"given": self.given.sum(0), "predicted": self.predicted.sum(0)})
        table = table.assign(hits=hits, f1=2 * hits / table.sum(axis=1))
        return table.dropna().sort_values("given", ascending=False, kind="stable")


def outcomes_of(predictor: Predictor, corpus: Corpus, indices: np.ndarray) -> Outcomes:
    logits = predictor.logits(corpus, indices).numpy()
    predicted = predicted_marks(logits, corpus.codebook.multilabel)
    return Outcomes(class_marks(corpus, indices), predicted)


def stored_metrics(checkpoint: Path, predictor: Predictor) -> Metrics | None:
    """The run's metrics.json, if it is there and was measured on this very model."""
    own = shape_scores(predictor.model.globals.filters, predictor.usage)
    try:
        stored = json.loads((checkpoint.resolve().parent.parent / "metrics.json").read_bytes())
        metrics = {name: float(value) for name, value in stored.items() if name != "warnings"}
        same = all(math.isclose(metrics[name], own[name], rel_tol=1e-6) for name in own)
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return None
    return metrics if same else None


def sample_metrics(predictor: Predictor, corpus: Corpus, part: str, indices: np.ndarray) -> Metrics:
    """`evaluate` with `indices` for the held-out part. The baseline keeps all its labels."""
    sample = copy(corpus)
    sample.test = indices
    tokens = min(predictor.plan.evaluation.perplexity_tokens, _PERPLEXITY_TOKENS)
    metrics = evaluate(predictor.evaluating(part="test", perplexity_tokens=tokens), sample)
    return {name.replace("test/", f"{part}/"): value for name, value in metrics.items()}
