"""Simulated data: a planted core, and a small study for running the command with none at hand."""

import numpy as np
import pandas as pd

from convpgds.tucker.model import State, dense_rates

_GUILDS = ("fibre feeder", "protein feeder", "resistant", "generalist")
_DIETS = ("plant", "meat")
# Expected counts by (guild, diet, phase). The phases are usual days and days on antibiotics.
_CORE = {(0, 0, 0): 40_000, (1, 1, 0): 40_000, (3, 0, 0): 15_000, (3, 1, 0): 8_000}
_CORE |= {(2, 0, 1): 6_000, (2, 1, 1): 12_000}


def planted_state(shape: tuple[int, int, int], total: float, seed: int = 0) -> State:
    """Four components a mode and five active entries, which expect `total` counts in all."""
    random = np.random.default_rng(seed)
    factors = [random.dirichlet(np.full(rows, 0.3), 4).T.copy() for rows in shape]
    entries = np.array([[0, 0, 0], [1, 1, 1], [2, 2, 2], [3, 3, 3], [0, 1, 2]])
    values = total * random.dirichlet(np.full(5, 5))
    return State(factors, entries, values, values)


def example_table(seed: int = 0) -> pd.DataFrame:
    """40 taxa in 16 subjects on 14 days, of which days 6 to 8 are on antibiotics.

    One sample in twenty was lost, and has blank counts.
    """
    random = np.random.default_rng(seed)
    guild, diet, days = np.arange(40) // 10, np.arange(16) // 8, np.arange(1, 15)
    treated = np.exp(-(((days - 7) / 1.5) ** 4))
    factors = [
        np.eye(4)[guild] * random.gamma(2, size=(40, 1)),
        (np.eye(2)[diet] + random.uniform(0, 0.3, (16, 2))) * random.gamma(20, size=(16, 1)),
        np.stack([1 - 0.95 * treated, treated], axis=1),
    ]
    values = np.array(list(_CORE.values()), float)
    truth = State([f / f.sum(axis=0) for f in factors], np.array(list(_CORE)), values, values)
    counts = random.poisson(dense_rates(truth)).astype(float)
    counts[:, random.random(counts.shape[1:]) < 0.05] = np.nan

    taxa = [f"{_GUILDS[kind]} {number % 10 + 1}" for number, kind in enumerate(guild)]
    subjects = [f"S{number + 1:02}" for number in range(16)]
    cells = pd.MultiIndex.from_product([taxa, subjects, days], names=["taxon", "subject", "day"])
    diets = np.array(_DIETS)[diet][cells.codes[1]]
    return pd.DataFrame({"count": counts.ravel(), "diet": diets}, cells).reset_index()
