"""`convpgds evaluate`"""

from contextlib import nullcontext
from textwrap import shorten

import numpy as np

from convpgds.analysis.scorecard import evaluate, save_metrics
from convpgds.cli.display import format_metrics
from convpgds.cli.inputs import open_corpus, open_predictor, with_own_probe
from convpgds.cli.settings import Evaluate
from convpgds.errors import UserError, printable
from convpgds.runs import claim_folder
from convpgds.text import Corpus


def run(settings: Evaluate) -> None:
    out = settings.out
    predictor = open_predictor(settings, [out / "metrics.json"] if out else [])
    with claim_folder(out, overwrite=settings.overwrite, resuming=False) if out else nullcontext():
        corpus, part = open_corpus(settings, predictor), predictor.settings.evaluation.part
        if not len(indices := getattr(corpus, part)):
            raise UserError(
                f"The data has no {part} part. To score every row of a file, give data.path=FILE, "
                "and data.split=null if it has a split column."
            )
        print(_describe(corpus, indices, part))
        for warning in corpus.account().warnings:
            print(f"Warning: {warning}")
        metrics = evaluate(with_own_probe(settings, predictor, corpus), corpus)
        print(format_metrics(metrics))
        if out is not None:
            save_metrics(out, metrics, corpus)


def _describe(corpus: Corpus, indices: np.ndarray, part: str) -> str:
    which = "every row" if len(indices) == len(corpus) else f"the {part} part"
    lines = [f"Scoring {which}: {len(indices):,} of {len(corpus):,} documents."]
    classes = corpus.codebook.classes
    if not corpus.codebook.multilabel and (n := (corpus.targets(indices) == len(classes)).sum()):
        lines.append(
            f"{n:,} of them have a label that is not among the model's classes "
            f"({shorten(printable(', '.join(classes)), 80)}), and count as wrong."
        )
    return "\n".join(lines)
