"""How often the intervals of `prevalence` hold the coders' shares, and how wide they are.

    accuracy.py prevalence anes_problems.parquet --per-class 3
    accuracy.py prevalence airline_tweets.parquet --per-class 10 --group airline
    accuracy.py prevalence banking77.parquet --per-class 5

Rows without a label are dropped. One classifier learns from a few labels of each class, and each
draw checks a fresh random sample of the other rows. `Weighted` gives rows log-normal weights,
doubled in every second class. In `Teaches too` the sample is the only labels and counts as learned,
so that the cross-fitted classifier stands in. Without --group, the groups are thirds by length.

Common classes are the five largest. A width is over that of Wilson's interval from the sample
alone. `Counted` is Wilson's interval around the classifier's plain counts of all rows.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import print_table

from convpgds.analysis.prevalence.correction import Evidence, corrected
from convpgds.analysis.prevalence.evidence import Case, Judged
from convpgds.analysis.prevalence.guesses import as_marks, code_frame, guess
from convpgds.analysis.prevalence.marks import DRAWN, EARLIER
from convpgds.fitted.predictor import Predictor
from convpgds.fitted.seen import Seen
from convpgds.text import DataSettings, Document, encode, read_documents
from scoring import few_labels
from scoring.runs import add_overrides

COMMON = 5
COLUMNS = ("Case", "Checked", "Common", "Rare", "Worst class", "Groups, common", "Groups, rare")
COLUMNS += ("Width, common", "Width, rare", "Error, common", "As a census", "Its width")


class Scores(NamedTuple):
    """[C] each, of one draw."""

    covered: np.ndarray
    in_groups: np.ndarray
    width: np.ndarray
    own_width: np.ndarray
    error: np.ndarray
    census_covered: np.ndarray
    census_width: np.ndarray


def wilson(share: np.ndarray, n: float) -> tuple[np.ndarray, np.ndarray]:
    centre, half = share + 1.92 / n, 1.96 * np.sqrt(share * (1 - share) / n + 0.96 / n**2)
    return (centre - half) / (1 + 3.84 / n), (centre + half) / (1 + 3.84 / n)


def fit(documents: list[Document], options: Namespace) -> tuple[Predictor, list[int]]:
    """The classifier, and the rows that taught it."""
    few_labels.add_arguments(parser := ArgumentParser())
    given = [options.path, *options.overrides, "--per-class", str(options.per_class)]
    draw = few_labels.Draw(documents, 0, parser.parse_args(given))
    predictor, supervision = draw.fit(taught := draw.chosen())
    return replace(predictor, seen=[Seen.of(supervision.sample.corpus)]), taught


class Study:
    def __init__(self, options: Namespace) -> None:
        data = DataSettings(path=options.path, split=None, group=options.group)
        documents = [each for each in read_documents(data) if each.labels]
        predictor, self.taught = fit(documents, options)
        corpus = encode(documents, predictor.codebook)
        self.model = Judged(predictor, corpus, guess(predictor, corpus))
        self.labels = [each.labels for each in documents]
        self.guesses = self.model.guesses.over(code_frame(self.model.guesses, self.labels))
        self.truth = as_marks(self.labels, self.guesses.classes)[:, :-2]
        self.common = np.argsort(np.argsort(-self.truth.sum(0))) < min(
            COMMON, self.truth.shape[1] - 1
        )
        self.groups = np.argsort(np.argsort(corpus.token_counts, stable=True)) * 3 // len(corpus)
        if options.group:
            self.groups = pd.factorize(np.array([d.columns[options.group] for d in documents]))[0]
        self.even = np.ones(len(corpus))
        self.uneven = np.random.default_rng(0).lognormal(0, 0.6, len(corpus))
        self.uneven *= 1 + self.truth.argmax(1) % 2

    def evidence(self, n: int, seed: list[int], weights: np.ndarray, teaches: bool) -> Evidence:
        marks = np.full(len(weights), "", object)
        marks[[] if teaches else self.taught] = EARLIER
        drawn = np.random.default_rng(seed).choice(np.flatnonzero(marks == ""), n, replace=False)
        marks[drawn], model = DRAWN, self.model
        if teaches:
            keys, model = model.corpus.content_keys, replace(model)
            vars(model).update(inputs=self.model.inputs, learned=np.isin(keys, keys[drawn]))
        labels = [own if mark else None for own, mark in zip(self.labels, marks, strict=True)]
        return Case(model, self.guesses, labels, weights).gather(marks, None, {}).evidence

    def scores(self, evidence: Evidence) -> Scores:
        def held(cells: np.ndarray, census: bool = False) -> tuple[np.ndarray, ...]:
            share, low, high = (part[:, :-2] for part in corrected(evidence, cells, census))
            truth = self.shares(self.truth, evidence.weights, cells)
            covered = (low - 1e-9 <= truth) & (truth <= high + 1e-9)
            return covered.mean(0), (high - low)[0], abs(share - truth)[0]

        whole, rows = np.zeros_like(self.groups), evidence.sampled
        weights = evidence.weights[rows]
        own = np.average(self.truth[rows], 0, weights)
        low, high = wilson(own, weights.sum() ** 2 / (weights @ weights))
        covered, width, error = held(whole)
        in_groups = held(self.groups)[0]
        return Scores(covered, in_groups, width, high - low, error, *held(whole, True)[:2])

    @staticmethod
    def shares(marks: np.ndarray, weights: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """[cells, C]"""
        members = (cells == np.arange(cells.max() + 1)[:, None]) * weights
        return members @ marks / members.sum(1, keepdims=True)

    def summary(self, draws: list[Scores]) -> list[str]:
        mean, common = Scores(*np.mean(draws, 0)), self.common
        covered = mean.covered[common].mean(), mean.covered[~common].mean(), mean.covered.min()
        covered += mean.in_groups[common].mean(), mean.in_groups[~common].mean()
        return [
            *(f"{each:.1%}" for each in covered),
            *(f"{(mean.width / mean.own_width)[own].mean():.2f}" for own in (common, ~common)),
            f"{100 * mean.error[common].mean():.1f}",
            f"{mean.census_covered.mean():.1%}",
            f"{(mean.census_width / mean.own_width)[common].mean():.2f}",
        ]

    def counted(self) -> list[str]:
        def held(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            guessed = self.shares(self.guesses.marks[:, :-2], self.even, cells)
            truth = self.shares(self.truth, self.even, cells)
            low, high = wilson(guessed, np.bincount(cells)[:, None])
            return ((low <= truth) & (truth <= high)).mean(0), abs(guessed - truth)[0]

        (whole, error), groups = held(np.zeros_like(self.groups)), held(self.groups)[0]
        cells = [
            f"{x[own].mean():.1%}" for x in (whole, groups) for own in (self.common, ~self.common)
        ]
        return [
            *cells[:2],
            "",
            *cells[2:],
            "",
            "",
            f"{100 * error[self.common].mean():.1f}",
            "",
            "",
        ]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path")
    parser.add_argument("--per-class", type=int, default=5, help="labels that teach")
    parser.add_argument("--group", help="a column")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 300], help="rows checked")
    parser.add_argument("--draws", type=int, default=200, help="and half as many for `Weighted`")
    parser.add_argument("--teaching-draws", type=int, default=20, help="for `Teaches too`")
    parser.add_argument("--seed", type=int, default=0, help="of the draws")
    add_overrides(parser)


def run(options: Namespace) -> None:
    study = Study(options)
    right = (study.truth & study.guesses.marks[:, :-2]).any(1)
    print(f"The classifier is {right.mean():.1%} right.")
    cases = {
        "Corrected": (study.even, False, options.draws),
        "Weighted": (study.uneven, False, options.draws // 2),
        "Teaches too": (study.even, True, options.teaching_draws),
    }

    def rows() -> Iterator[list[object]]:
        yield ["Counted", 0, *study.counted()]
        for name, (weights, teaches, n_draws) in cases.items():
            for n in options.sizes if n_draws else ():
                seeds = ([options.seed, n, draw] for draw in range(n_draws))
                draws = [study.scores(study.evidence(n, seed, weights, teaches)) for seed in seeds]
                yield [name, n, *study.summary(draws)]

    print_table(COLUMNS, rows())
