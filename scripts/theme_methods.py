"""Themes by each method of inference from one start, scored against labels that none of them sees.

python scripts/theme_methods.py newsgroups.parquet 20 data.documents=2500 --steps 200
"""

import argparse
import time
from collections.abc import Iterator
from tempfile import TemporaryDirectory

import numpy as np
from common import METHODS, print_table

from convpgds.analysis.theme_scores import agreement
from convpgds.cli.settings import Explore
from convpgds.config.overrides import load_settings
from convpgds.text import prepare
from convpgds.training.planning import plan
from convpgds.training.preparation import build
from convpgds.training.run import train

SCORES = "themes/nmi", "themes/npmi", "themes/diversity"
CHOICES = {"gibbs": [], "sgmcmc": ["inference=sgmcmc"], "hybrid": ["inference=hybrid"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", help="a table with text and label")
    parser.add_argument("themes", type=int)
    parser.add_argument("overrides", nargs="*", help="settings for every run")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--steps", type=int, help="of the methods with mini-batches")
    options = parser.parse_args()
    given = [f"data.path='{options.path}'", f"model.themes={options.themes}", *options.overrides]
    header = "Method", "NMI", "NPMI", "Diversity", "Steps", "CPU seconds"
    print_table(header, rows(given, options.methods, options.steps))


def rows(given: list[str], methods: list[str], n_steps: int | None) -> Iterator[list[str]]:
    settings = load_settings(Explore, given)
    corpus = prepare(settings.data, settings.seed)
    thetas = build(plan(settings, corpus), corpus)[0].start_thetas.numpy()
    known = np.flatnonzero(thetas.any(1) & (corpus.written_labels >= 0))
    start = agreement(corpus.written_labels[known], thetas[known])
    yield ["The start's clusters", f"{start:.3f}", "", "", "", ""]
    for method in methods:
        with TemporaryDirectory() as out:
            own = [
                *CHOICES[method],
                f"out='{out}'",
                "trainer.enable_progress_bar=false",
            ]
            own += [f"trainer.max_steps={n_steps}"] if n_steps and method != "gibbs" else []
            settings, started = load_settings(Explore, [*given, *own]), time.process_time()
            predictor, metrics = train(settings, corpus, say=lambda _: None)
        costs = metrics["train/steps"], time.process_time() - started
        scores = (f"{metrics[name]:.3f}" for name in SCORES)
        yield [predictor.plan.inference.method, *scores, *(f"{cost:.0f}" for cost in costs)]


if __name__ == "__main__":
    main()
