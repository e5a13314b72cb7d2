"""Benchmarks of the Tucker model; docs/tucker.md has the commands and the results."""

import argparse
from dataclasses import replace
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from tucker_peers import cp_apr_rates, tensorly_rates

from convpgds import HurdleTucker
from convpgds.evaluation.diagnostics import effective_sample_size
from convpgds.tucker.example import planted_state
from convpgds.tucker.gibbs import draw_core
from convpgds.tucker.model import Prior, State, all_indices, dense_rates
from convpgds.tucker.observed import Observed
from convpgds.tucker.posterior import deviance
from convpgds.tucker.reading import read_tensor
from convpgds.tucker.settings import FitSettings
from convpgds.tucker.start import start_fit
from convpgds.tucker.tensor import CountTensor

PEERS = {"tensorly": tensorly_rates, "cp_apr": cp_apr_rates}
POISSON = {"likelihood": "poisson", "chains": 1}
SCORES = ("log_likelihood", "deviance", "coverage")


def core(_: argparse.Namespace) -> list[dict]:
    """The core update alone, given the factors and the entries' counts."""
    cases = [(100, 80, 0.0), (100, 80, 0.5), (100, 80, 1.5), (5, 50, 0.0), (5, 50, 1.5)]
    return [row for case in cases for row in _core_case(*case)]


def _core_case(side: int, holding: int, spread: float) -> list[dict]:
    """`holding` entries hold counts; log column sums have standard deviation `spread`."""
    random, shape = np.random.default_rng(0), (side,) * 3
    factors = [np.exp(spread * random.normal(size=(1, side))) for _ in shape]
    entries = random.permutation(all_indices(shape))[:holding]
    state = State(factors, entries, np.ones(holding), 1.0 + random.poisson(20, holding))
    prior = Prior(shape, 1.0, 0.25, 1.0, 10.0, hurdle_factors=False)
    nothing = np.empty((0, 3), np.int64)
    data, tree = Observed.of((1, 1, 1), nothing, np.empty(0), nothing), state.tree()
    sums, rows = state.column_sums, []
    for sampler, steps in (("naive", 600 if side > 10 else 20_000), ("motif", 50_000)):
        draw_core(0, prior, state, tree, data, sampler)  # compiles
        active, start = np.empty(steps), perf_counter()
        for step in range(steps):
            vars(state)["column_sums"] = sums  # both samplers are given the factors' sums
            state = draw_core(step, prior, state, tree, data, sampler)
            active[step] = len(state.entries)
        seconds = perf_counter() - start
        row = {"side": side, "spread": spread, "sampler": sampler, "active": active.mean()}
        row |= {"microseconds": 1e6 * seconds / steps}
        rows.append(row | {"effective/s": effective_sample_size(active) / seconds})
    rows[1]["speed-up"] = rows[0]["microseconds"] / rows[1]["microseconds"]
    return rows


def planted(_: argparse.Namespace) -> list[dict]:
    """Defaults on a 30 x 30 x 30 tensor with 5 planted entries."""
    rows = []
    for total in (1e4, 1e6):
        counts = np.random.default_rng(0).poisson(dense_rates(planted_state((30, 30, 30), total)))
        for side in (10, 100):
            metrics = HurdleTucker(side, chains=1).fit(counts).metrics()
            row = {"counts": total, "side": side, "active": metrics["core/active"]}
            rows.append(row | {"ms a sweep": 1e3 * metrics["seconds_per_sweep"]})
        rows[-1]["slow-down"] = rows[-1]["ms a sweep"] / rows[-2]["ms a sweep"]
    return rows


def choice(_: argparse.Namespace) -> list[dict]:
    """The likelihood that `auto` chooses for those planted tensors, of five seeds each."""
    rows, settings = [], FitSettings(core=10, chains=1, progress=False)
    for total in (1e4, 1e6):
        chosen = []
        for seed in range(5):
            rates = dense_rates(planted_state((30, 30, 30), total, seed))
            tensor = read_tensor(np.random.default_rng(seed).poisson(rates))
            chosen.append(start_fit(tensor, settings).settings.likelihood)
        rows.append({"counts": total, "Poisson, of 5": chosen.count("poisson")})
    return rows


def farmm(arguments: argparse.Namespace) -> list[dict]:
    """1,500 sweeps of a 15 x 3 x 3 core, and what the factors say of diets and antibiotics."""
    tensor, rows = read_study("farmm", arguments.path), []
    samples = pd.read_parquet(arguments.samples)
    treated = samples["antibiotics"].eq("Antibiotics Treatment").groupby(samples["day"]).mean()
    HurdleTucker(2, **POISSON, warmup=2, sweeps=1).fit(tensor)  # compiles
    for seed in range(arguments.seeds):
        start = perf_counter()
        model = HurdleTucker([15, 3, 3], **POISSON, seed=seed).fit(tensor)
        seconds, factors = perf_counter() - start, model.factors()
        mixtures = factors["subject"].div(factors["subject"].sum(axis=1), axis=0).to_numpy()
        diets, random = np.array(tensor.group[2]), np.random.default_rng(0)
        accuracy = centroid_accuracy(mixtures, diets)
        shuffled = np.array(
            [centroid_accuracy(mixtures, random.permutation(diets)) for _ in range(999)]
        )
        p = (1 + np.sum(shuffled >= accuracy)) / 1000
        days = factors["day"].sort_index()
        on_antibiotics = treated[days.index] > 0.5
        aucs = days.apply(lambda curve, on=on_antibiotics: roc_auc_score(on, curve))
        row = {"seconds": seconds, "active": model.metrics()["core/active"], "diet": accuracy}
        row |= {"shuffled": shuffled.mean(), "p": p, "antibiotics AUC": aucs.max()}
        rows.append(row | {"peak day": days[aucs.idxmax()].idxmax()})
        print(days.T.round(2).to_string(), flush=True)
        if arguments.report and seed == 0:
            model.report(arguments.report)
    print("Antibiotic days:", *days.index[on_antibiotics])
    return rows


def centroid_accuracy(points: np.ndarray, groups: np.ndarray) -> float:
    """How often a point, left out, is nearest to the centroid of its own group."""
    member = groups[:, None] == np.unique(groups)
    sizes = member.sum(axis=0)
    distances = np.linalg.norm(points[:, None] - member.T @ points / sizes[:, None], axis=2)
    distances *= np.where(member, sizes / (sizes - 1), 1)  # what leaving the point out does
    return member[np.arange(len(points)), distances.argmin(axis=1)].mean()


def heldout(arguments: argparse.Namespace) -> list[dict]:
    """All methods at one size, with the same tenth of the fibres held out."""
    tensor, rows = read_study(arguments.data, arguments.path), []
    settings = {"heldout": 0.1, "heldout_unit": "samples", "heldout_max_cells": 10**6}
    settings |= {"likelihood": "poisson"}
    settings |= {"warmup": arguments.warmup, "sweeps": 50, "chains": arguments.chains}
    for seed in range(arguments.seeds):
        for sampler in ["motif", *(["dense"] if "dense" in arguments.against else [])]:
            model = HurdleTucker(arguments.core, sampler=sampler, seed=seed, **settings).fit(tensor)
            fit = model.fit_
            for chains in (fit.chains, fit.chains[:1]):
                model.fit_ = replace(fit, chains=chains)
                metrics = model.metrics()
                row = {"seed": seed, "method": f"{sampler} x {len(chains)}"}
                row |= {name: metrics[f"heldout/{name}"] for name in SCORES}
                seconds = model.trace()["seconds"].sum()
                rows.append(row | {"active": metrics["core/active"], "seconds": seconds})
        for method in filter(PEERS.get, arguments.against):
            start, peer = perf_counter(), PEERS[method]
            rates = peer(fit.tensor, fit.heldout_cells, arguments.core, arguments.iterations, seed)
            # A rate of 0 has infinite deviance, so a peer gets the floor that suits it best.
            floors = np.logspace(-8, 3, 23)
            best = min(deviance(fit.heldout_counts, np.maximum(rates, floor)) for floor in floors)
            row = {"seed": seed, "method": method, "deviance": best}
            rows.append(row | {"seconds": perf_counter() - start})
    print(pd.DataFrame(rows).groupby("method", sort=False).mean().drop(columns="seed").to_string())
    return rows


def read_study(data: str, path: Path) -> CountTensor:
    table = pd.read_parquet(path)
    if data == "icews":
        modes = ["source", "target", "action", "month"]
        return read_tensor(table, modes=modes, sample=modes[1:])
    modes = ["taxon", "subject", "day"]
    table = table[table["day"] > 0].dropna()  # day 0 is missing for exactly the vegans
    return read_tensor(table, modes=modes, sample=modes[1:], absent_samples="missing", group="diet")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands, parsers = parser.add_subparsers(required=True), {}
    for benchmark in (core, planted, choice, farmm, heldout):
        parsers[benchmark] = commands.add_parser(benchmark.__name__, help=benchmark.__doc__)
        parsers[benchmark].set_defaults(benchmark=benchmark)
    parsers[heldout].add_argument("data", choices=["farmm", "icews"])
    for benchmark in (farmm, heldout):
        parsers[benchmark].add_argument("path", type=Path, help="the long table, in Parquet")
        parsers[benchmark].add_argument("--seeds", type=int, default=3)
    parsers[farmm].add_argument("samples", type=Path, help="each sample's day and antibiotics")
    parsers[farmm].add_argument("--report", type=Path)
    parsers[heldout].add_argument("--core", type=int, nargs="+", required=True)
    parsers[heldout].add_argument("--warmup", type=int, default=300)
    rivals = ["dense", *PEERS]
    parsers[heldout].add_argument("--against", nargs="*", choices=rivals, default=rivals)
    parsers[heldout].add_argument("--chains", type=int, default=4)
    parsers[heldout].add_argument("--iterations", type=int, default=200, help="for each peer")
    arguments = parser.parse_args()
    rows = pd.DataFrame(arguments.benchmark(arguments))
    print(rows.to_string(index=False, na_rep="", float_format="{:.5g}".format))


if __name__ == "__main__":
    main()
