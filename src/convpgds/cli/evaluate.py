"""`convpgds evaluate`"""

from textwrap import shorten

import numpy as np

from convpgds.analysis.held_out import count_seen, is_training_corpus, scorable, with_seen
from convpgds.analysis.scorecard import Metrics, evaluate, save_metrics
from convpgds.cli.display import format_metrics
from convpgds.cli.inputs import open_corpus, with_own_probe, with_predictor
from convpgds.cli.settings import Evaluate
from convpgds.errors import UserError, printable
from convpgds.fitted.predictor import Predictor
from convpgds.text import Corpus


@with_predictor
def run(settings: Evaluate, predictor: Predictor) -> None:
    out = settings.out
    corpus, part = open_corpus(settings, predictor), predictor.plan.evaluation.part
    if not len(indices := getattr(corpus, part)):
        raise UserError(
            f"The data has no {part} part. To score every row of a file, give data.path=FILE, "
            "and data.split=null if it has a split column."
        )
    predictor = with_seen(predictor)
    counts, description = _describe(predictor, corpus, indices, part)
    print(description)
    for warning in corpus.account().warnings:
        print(f"Warning: {warning}")
    metrics = evaluate(with_own_probe(settings, predictor, corpus), corpus)
    print(format_metrics(metrics))
    if out is not None:
        save_metrics(out, metrics | counts, corpus)


def _describe(
    predictor: Predictor, corpus: Corpus, indices: np.ndarray, part: str
) -> tuple[Metrics, str]:
    """What is scored and what is left out: as counts for metrics.json, and in words."""
    which = "every row" if len(indices) == len(corpus) else f"the {part} part"
    if len(corpus) > len(indices) == np.count_nonzero(corpus.token_counts):
        which = "every row that has a word"
    lines = [f"Scoring {which}: {len(indices):,} of {len(corpus):,} documents."]
    counts: Metrics = {}
    rows, n_learned, n_unreadable = scorable(predictor, corpus, indices)
    if n_learned is None:
        lines.append(
            "Whether the model learned from any of them is unknown: this checkpoint does not "
            "record its texts, and its training file is gone or has changed, or it was updated."
        )
    elif not is_training_corpus(predictor, corpus):
        n_seen = count_seen(predictor, corpus, indices) or 0
        counts = {"overlap/texts": n_seen, "overlap/labels": n_learned, "overlap/scored": len(rows)}
        fate = ", and are left out of perplexity" if n_seen else ""
        lines.append(f"{n_seen:,} of them were in the model's training{fate}.")
    if n_learned:
        lines.append(f"It saw the labels of {n_learned:,}, which are left out of every score.")
    if n_unreadable:
        lines.append(f"{n_unreadable:,} with a label have no known word, and are not scored.")
    if n_learned or n_unreadable:
        lines.append(f"That leaves {len(rows):,} labelled documents to score classes on.")
    classes = corpus.codebook.classes
    if not corpus.codebook.multilabel and (n := (corpus.targets(rows) == len(classes)).sum()):
        lines.append(
            f"{n:,} of them have a label that is not among the model's classes "
            f"({shorten(printable(', '.join(classes)), 80)}), and count as wrong."
        )
    return counts, "\n".join(lines)
