"""Each component's own reliability: in how many chains it was found, and how alike."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from convpgds.tucker.checkpoint import Fit
from convpgds.tucker.model import State
from convpgds.tucker.posterior import summarise_core, summarise_factor

SAME = 0.8  # a chain found a component if one of its own overlaps it by this much
MOST_CHAINS = 0.75  # a component repeats if this share of two or more chains found it
SLIGHT = 0.01  # a component with a smaller share of the counts raises no warning


def component_table(fit: Fit) -> pd.DataFrame:
    """A row for each component in use. In each mode, those that repeat come first."""
    shown = [fit.in_counts(draw) for draw in fit.matched().draws]
    chains = [[fit.in_counts(draw) for draw in chain.draws] for chain in fit.chains]
    core, tables = summarise_core(shown), []
    for place, mode in enumerate(fit.tensor.labels):
        components, columns = _columns(shown, place)
        alike = np.sort([overlaps(columns, _columns(each, place)[1]) for each in chains], axis=0)
        counts = np.bincount(core.entries[:, place], core.weight.mean)[components]
        table = pd.DataFrame({"mode": mode, "component": components})
        table["share"] = counts / counts.sum()
        table["found_in"] = (
            (alike >= SAME).sum(axis=0).clip(min=1)
        )  # an average came from some chain
        table["chains"] = len(chains)
        table["likeness"] = np.median(alike[:-1], axis=0) if len(chains) > 1 else np.nan
        table["repeats"] = table["found_in"] >= max(MOST_CHAINS * len(chains), 2)
        tables.append(table.sort_values(["found_in", "share"], ascending=False))
    return pd.concat(tables, ignore_index=True)


def unrepeated(components: pd.DataFrame) -> pd.DataFrame:
    """The rows that do not repeat, and are large enough to matter."""
    return components[~components["repeats"] & (components["share"] >= SLIGHT)]


def overlaps(columns: np.ndarray, others: np.ndarray) -> np.ndarray:
    """[columns]: the weight that each shares with its partner among `others`, or 0 with none.

    Both are [components, labels] and sum to 1 along labels. Partners are one to one.
    """
    shared = np.array([np.minimum(column, others).sum(axis=1) for column in columns])
    pairs = linear_sum_assignment(shared + (shared >= SAME), maximize=True)
    result = np.zeros(len(columns))
    result[pairs[0]] = shared[pairs]
    return result


def _columns(draws: Sequence[State], mode: int) -> tuple[list[int], np.ndarray]:
    summary = summarise_factor(draws, mode)
    return list(summary), np.array([each.mean for each in summary.values()])
