"""The negative binomial on real studies; docs/tucker.md has the commands and the results."""

import argparse
import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
import pandas as pd
from benchmark_tucker import centroid_accuracy, read_study
from scipy import optimize, stats
from tucker_peers import ctf_subjects

from convpgds import HurdleTucker
from convpgds.tucker.checkpoint import Fit
from convpgds.tucker.reading import read_tensor
from convpgds.tucker.results import comparison

DISPERSED = {"likelihood": "negative_binomial"}
METHODS = {
    "poisson": {"likelihood": "poisson"},
    "default": {},
    "depth": DISPERSED,
    "dense": DISPERSED | {"sampler": "dense"},
    "no_effects": DISPERSED | {"subject_effects": False},
}
SCORES = ["heldout/log_likelihood", "heldout/coverage", "heldout/non_zero_coverage"]
SCORES += ["heldout/expected_non_zero_coverage"]
SCORES += ["heldout/r_hat", "diagnostics/within_chain_r_hat", "diagnostics/r_hat"]
SCORES += ["diagnostics/agreement", "core/active"]


def scores(arguments: argparse.Namespace) -> Iterator[dict]:
    """A tenth of the cells held out, as the command does it."""
    if arguments.data == "icews":
        tensor, core = read_study("icews", arguments.path), [20, 20, 6, 3]
    else:
        modes = ["taxon", "subject", "day"]
        tensor, core = read_tensor(arguments.path, modes=modes, sample=modes[1:]), [15, 3, 3]
    given = {"chains": arguments.chains, "heldout": 0.1}
    for seed in arguments.seeds:
        for method in arguments.methods:
            model = HurdleTucker(core, seed=seed, **given, **METHODS[method])
            start, cpu = perf_counter(), process_time()
            model.fit(replace(tensor, depth="total" if method == "depth" else None))
            metrics = model.metrics()
            row = {"seed": seed, "method": method} | {name: metrics.get(name) for name in SCORES}
            yield row | {"seconds": perf_counter() - start, "CPU seconds": process_time() - cpu}
            repeating = model.components().groupby("mode", sort=False)["repeats"]
            yield {f"{mode} repeats": f"{each.sum()} of {len(each)}" for mode, each in repeating}
            print(model.fit_.describe_likelihood())
            if arguments.save:
                model.save(arguments.save / f"{method}_{seed}.ckpt")
        yield {"seed": seed, "method": "no_patterns", SCORES[0]: _without_patterns(model.fit_)}


def _without_patterns(fit: Fit) -> float:
    """The held-out log-likelihood of one negative binomial for each label of the first mode."""
    tensor, total = fit.tensor, 0.0
    missing = np.bincount(tensor.cells_of(tensor.missing)[:, 0], minlength=tensor.shape[0])
    for row, observed in enumerate(np.prod(tensor.shape[1:]) - missing):
        counts = np.append(tensor.counts[tensor.cells[:, 0] == row], [0, 1])  # 1: nothing is sure
        weights = np.append(np.ones(len(counts) - 2), [observed - len(counts) + 2, 0.5])
        mean = np.average(counts, weights=weights)

        def logs(log_shape: float, counts: np.ndarray = counts, mean: float = mean) -> np.ndarray:
            return stats.nbinom.logpmf(
                counts, np.exp(log_shape), 1 / (1 + mean / np.exp(log_shape))
            )

        best = optimize.minimize_scalar(lambda x, w=weights: -w @ logs(x), bounds=(-12, 8)).x
        total += logs(best, fit.heldout_counts[fit.heldout_cells[:, 0] == row]).sum()
    return total / len(fit.heldout_cells)


def diets(arguments: argparse.Namespace) -> Iterator[dict]:
    """How well subjects separate by diet in FARMM, and what the page claims of shuffled diets."""
    tensor, random = read_study("farmm", arguments.path), np.random.default_rng(0)
    assert tensor.group is not None
    groups = np.array(tensor.group[2])
    for seed in arguments.seeds:
        for method in arguments.methods:
            model = HurdleTucker([15, 3, 3], chains=1, seed=seed, **METHODS[method])
            model.fit(replace(tensor, depth="total" if method == "depth" else None))
            row = {"seed": seed, "method": method}
            row |= _separation(model.mixtures("subject").to_numpy(), groups)
            yield row | {"pairs that differ": model.compare_groups().pairs["differs"].sum()}
        yield {"seed": seed, "method": "ctf"} | _separation(ctf_subjects(tensor, 3, seed), groups)

    claims = 0
    for _ in range(arguments.shuffles):
        shuffled = "diet", "subject", random.permutation(groups).tolist()
        found = comparison(replace(model.fit_, tensor=replace(tensor, group=shuffled)))
        claims += found is not None and found.pairs["differs"].any()
    yield {"shuffles": arguments.shuffles, "with a claim": claims}


def _separation(points: np.ndarray, groups: np.ndarray) -> dict[str, float]:
    random, accuracy = np.random.default_rng(0), centroid_accuracy(points, groups)
    shuffled = np.array([centroid_accuracy(points, random.permutation(groups)) for _ in range(999)])
    p = (1 + np.sum(shuffled >= accuracy)) / 1000
    return {"diet": accuracy, "shuffled": shuffled.mean(), "p": p}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands, parsers = parser.add_subparsers(required=True), {}
    for benchmark in (scores, diets):
        parsers[benchmark] = commands.add_parser(benchmark.__name__, help=benchmark.__doc__)
        parsers[benchmark].set_defaults(benchmark=benchmark)
    parsers[scores].add_argument("data", choices=["farmm", "icews"])
    parsers[scores].add_argument("--chains", type=int, default=4)
    parsers[scores].add_argument("--save", type=Path, help="a folder for the fits")
    parsers[diets].add_argument("--shuffles", type=int, default=40)
    for each in parsers.values():
        each.add_argument("path", type=Path, help="the long table, in Parquet")
        each.add_argument("--seeds", type=int, nargs="+", default=[0])
        each.add_argument("--methods", nargs="+", choices=METHODS, default=["default"])
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    for row in arguments.benchmark(arguments):
        print(pd.DataFrame([row]).to_string(index=False, float_format="{:.5g}".format), flush=True)


if __name__ == "__main__":
    main()
