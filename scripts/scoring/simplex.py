"""How far each simplex step's long-run mean and variance lie from the exact posterior's.

Every step is given the same full counts, so the error is the step's own, free of mini-batch noise.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from common import print_table
from torch import Tensor

from convpgds.inference.settings import InferenceSettings
from convpgds.inference.sgmcmc import Pace, step_simplex
from convpgds.kernels import load_kernels
from convpgds.kernels.interface import Kernels
from convpgds.kernels.keys import derive
from convpgds.kernels.records import Counts

ETA = 0.05
STEPS = {
    "`temperature=1`": InferenceSettings(simplex_step="tlasgr", temperature=1.0, step_size=1.0),
    "`temperature=0`": InferenceSettings(simplex_step="tlasgr", temperature=0.0, step_size=1.0),
    "`simplex_step=cir`": InferenceSettings(simplex_step="cir", step_size=1.0),
}


class Problem(NamedTuple):
    counts: Tensor  # [R]
    chains: int


class LongRun(NamedTuple):
    """Means and variances are ratios to the exact ones, averaged over entries counted 10 times."""

    mean: float
    variance: float
    unseen: float  # the mass of entries that have no count


def dense_problem() -> Problem:
    return Problem(torch.arange(50, 550, 50), chains=1024)


def sparse_problem() -> Problem:
    """A filter of 30,000 words by 3 columns, given 30,000 tokens by Zipf's law."""
    shares = 1 / np.arange(1, 90_001)
    counts = np.random.default_rng(0).multinomial(30_000, shares / shares.sum())
    return Problem(torch.from_numpy(counts), chains=4)


def exact_unseen(problem: Problem) -> float:
    shapes = problem.counts.double() + ETA
    return float(shapes[problem.counts == 0].sum() / shapes.sum())


def long_run(
    kernels: Kernels, settings: InferenceSettings, problem: Problem, step_size: float
) -> LongRun:
    """Run independent chains from the uniform simplex, for 8 relaxation times and then 5 more."""
    seen, n_chains = problem
    # Repeating step 1 holds the step size still.
    settings = replace(settings, step_size=step_size / settings.step_size_at(1))
    simplex, prior = (
        torch.full((len(seen), n_chains), 1 / len(seen)),
        torch.full((1, n_chains), ETA),
    )
    counts = Counts.of_matrix(seen[:, None].repeat(1, n_chains))
    total, common = float(seen.sum()) + ETA * len(seen), seen >= 10
    mass, means = torch.full((n_chains,), total), (seen[common].double() + ETA) / total
    variances, records = means * (1 - means) / (total + 1), []
    pace = Pace.at(settings, 1.0, 1)
    for index in range(13):
        for step in range(round(1 / step_size)):
            key = derive(index, step)
            step_simplex(kernels, settings, simplex, mass, counts, prior, pace, key)
        draws, unseen = simplex[common].double(), simplex[seen == 0].double().sum() / n_chains
        records.append(((draws.mean(1) / means).mean(), (draws.var(1) / variances).mean(), unseen))
    return LongRun(*np.mean(records[8:], 0).tolist())


def rows(sizes: list[float]) -> Iterator[list[str]]:
    kernels, dense, sparse = load_kernels("cpu"), dense_problem(), sparse_problem()
    yield ["Exact posterior", "", *["1.000", "1.00"] * 2, f"{exact_unseen(sparse):.3f}"]
    for name, settings in STEPS.items():
        for size in sizes:
            a, b = (long_run(kernels, settings, problem, size) for problem in (dense, sparse))
            moments = f"{a.mean:.3f}", f"{a.variance:.2f}", f"{b.mean:.3f}", f"{b.variance:.2f}"
            yield [name, f"{size:g}", *moments, f"{b.unseen:.3f}"]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--sizes", type=float, nargs="+", default=[1, 0.1, 0.01], help="of a step")


def run(options: Namespace) -> None:
    header = "Step", "Size", "Dense: mean", "variance", "Sparse: mean", "variance", "unseen mass"
    print_table(header, rows(options.sizes))
