"""Which of a fit's metrics pass their limits, and a warning for each that does not."""

import math
from typing import NamedTuple

from convpgds.tucker.likelihood import MOST_OUTLIERS
from convpgds.tucker.matching import AGREED

WORST_R_HAT, FEWEST_EFFECTIVE, LOWEST_COVERAGE = 1.2, 20, 0.85


class Check(NamedTuple):
    value: float
    limit: float
    is_floor: bool  # the value must reach the limit; otherwise it must not pass it

    @property
    def fails(self) -> bool:
        return self.value < self.limit if self.is_floor else self.value > self.limit


def checks(metrics: dict[str, float]) -> dict[str, Check]:
    """By metric, for those that are defined. Few held-out cells lower the limit of coverage."""
    chance = 3 * math.sqrt(0.09 / metrics.get("heldout/cells", 1))
    floors = {
        "heldout/coverage": min(LOWEST_COVERAGE, 0.9 - chance),
        "diagnostics/agreement": AGREED,
        "diagnostics/effective_samples": FEWEST_EFFECTIVE,
    }
    r_hats = "heldout/r_hat", "diagnostics/r_hat", "diagnostics/within_chain_r_hat"
    limits = floors | dict.fromkeys(r_hats, WORST_R_HAT) | {"diagnostics/outliers": MOST_OUTLIERS}
    return {
        name: Check(metrics[name], limit, name in floors)
        for name, limit in limits.items()
        if name in metrics
    }


def failures(metrics: dict[str, float]) -> dict[str, float]:
    return {name: check.value for name, check in checks(metrics).items() if check.fails}


def cautions(metrics: dict[str, float]) -> list[str]:
    """Reasons not to trust a fit, each with its remedy. A figure that is absent gives none."""
    found, failed = [], failures(metrics)
    if outliers := failed.get("diagnostics/outliers"):
        found.append(
            f"The counts vary more than Poisson allows: {outliers:.0%} of the non-zero counts are "
            "far above their fitted rate, so the fit's intervals are too narrow. Use "
            "likelihood=negative_binomial."
        )
    if "heldout/coverage" in failed:
        found.append(
            f"Do not trust the predicted counts: only {failed['heldout/coverage']:.0%} of the "
            "held-out counts lie in their 90% interval."
        )
    if predictions := failed.get("heldout/r_hat"):
        found.append(
            f"The predictions have not settled: R-hat of the held-out fit is {predictions:.2f}, "
            f"and should be at most {WORST_R_HAT}. Raise warmup and sweeps."
        )
    if unrepeated := metrics.get("components/unrepeated"):
        found.append(
            f"Report only the components that repeat across chains (repeating: "
            f"{metrics['components/repeated']:.0f}; sizeable and not: {unrepeated:.0f}). "
            "The page, components.csv and HurdleTucker.components() say which."
        )
    are_apart = "diagnostics/agreement" in failed
    if are_apart and not unrepeated:
        found.append(
            "The components repeat, but their intervals leave out the chains that combine them "
            f"otherwise (they agree by {failed['diagnostics/agreement']:.0%})."
        )
    if fits := failed.get("diagnostics/within_chain_r_hat" if are_apart else "diagnostics/r_hat"):
        found.append(
            f"Do not trust the components' intervals: the chains drift or disagree (R-hat is "
            f"{fits:.2f}, and should be at most {WORST_R_HAT}). Raise warmup and sweeps."
        )
    elif (effective := failed.get("diagnostics/effective_samples")) and not are_apart:
        found.append(
            f"The intervals are rough: the draws are worth only {effective:.0f} independent ones. "
            "Raise sweeps."
        )
    return found
