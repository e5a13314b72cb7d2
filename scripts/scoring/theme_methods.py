"""Themes by each method of inference from one start, scored against labels that none of them sees.

accuracy.py theme-methods newsgroups.parquet 20 data.documents=2500 --steps 200
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

import numpy as np
from common import METHODS, print_table

from convpgds.analysis.theme_scores import agreement
from convpgds.themes.shares import members_of
from scoring.runs import (
    add_overrides,
    corpus_of,
    data_path,
    timed,
    to_explore,
    trained,
    untrained,
)

SCORES = "themes/nmi", "themes/npmi", "themes/diversity"
CHOICES = {"gibbs": [], "sgmcmc": ["inference=sgmcmc"], "hybrid": ["inference=hybrid"]}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", help="a table with text and label")
    parser.add_argument("themes", type=int)
    add_overrides(parser, "explore")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--steps", type=int, help="of the methods with mini-batches")


def run(options: Namespace) -> None:
    given = [data_path(options.path), f"model.themes={options.themes}", *options.overrides]
    header = "Method", "NMI", "NPMI", "Diversity", "Steps", "CPU seconds"
    print_table(header, rows(given, options.methods, options.steps))


def rows(given: list[str], methods: list[str], n_steps: int | None) -> Iterator[list[str]]:
    corpus = corpus_of(request := to_explore(*given))
    learner = untrained(request, corpus)
    begun = learner.finished()
    thetas = learner.start_thetas.cpu().numpy() @ members_of(begun.themes, begun.model.globals)
    known = np.flatnonzero(thetas.any(1) & (corpus.written_labels >= 0))
    start = agreement(corpus.written_labels[known], thetas[known])
    yield ["The start's clusters", f"{start:.3f}", "", "", "", ""]
    for method in methods:
        length = [f"trainer.max_steps={n_steps}"] if n_steps and method != "gibbs" else []
        request = to_explore(*given, *CHOICES[method], *length)
        (predictor, _, metrics), seconds = timed(trained, request, corpus)
        costs = metrics["train/steps"], seconds
        scores = (f"{metrics[name]:.3f}" for name in SCORES)
        yield [predictor.plan.inference.method, *scores, *(f"{cost:.0f}" for cost in costs)]
