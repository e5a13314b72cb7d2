"""What kept draws predict for cells, under either likelihood."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import betaincc, gammaln, pdtrc, xlogy

from convpgds.kernels.keys import derive
from convpgds.tucker.checkpoint import Fit
from convpgds.tucker.contraction import arrange
from convpgds.tucker.depth import depths_at
from convpgds.tucker.model import State
from convpgds.tucker.posterior import Interval, tails

_SMALLEST_RATE = 1e-12  # behind a hurdle a rate can be exactly 0, and its log must be finite
_LARGEST_RATE = 1e18  # NumPy draws no Poisson above it
_POISSON_DRAWS, _DISPERSED_DRAWS = 200, 1000  # a long tail needs more for its quantile
_CHUNK = 2**22


class Law(NamedTuple):
    """The distribution of some cells' counts in each draw: Poisson, or negative binomial."""

    rates: np.ndarray  # [draws, cells]
    odds: np.ndarray | None  # like `rates`, which are then shapes

    def of_cells(self, chosen: np.ndarray) -> "Law":
        return Law(self.rates[:, chosen], None if self.odds is None else self.odds[:, chosen])

    def means(self) -> np.ndarray:
        return self.rates if self.odds is None else self.rates * self.odds

    def log_probability(self, counts: np.ndarray) -> np.ndarray:
        if self.odds is None:
            return xlogy(counts, self.rates) - self.rates - gammaln(counts + 1.0)
        ways = gammaln(self.rates + counts) - gammaln(self.rates) - gammaln(counts + 1.0)
        return ways - counts * np.log1p(1 / self.odds) - self.rates * np.log1p(self.odds)

    def chance_of_zero(self) -> np.ndarray:
        return np.exp(-self.rates * (1 if self.odds is None else np.log1p(self.odds)))

    def chance_above(self, counts: np.ndarray | int) -> np.ndarray:
        if self.odds is None:
            return pdtrc(counts, self.rates)
        return betaincc(self.rates, counts + 1, 1 / (1 + self.odds))

    def sample(self, random: np.random.Generator) -> np.ndarray:
        """[many, cells]: counts, equally many from each draw."""
        wanted = _POISSON_DRAWS if self.odds is None else _DISPERSED_DRAWS
        repeats = -(-wanted // len(self.rates)), 1
        rates = np.tile(self.rates, repeats)
        if self.odds is not None:
            rates = random.standard_gamma(rates) * np.tile(self.odds, repeats)
        return random.poisson(np.minimum(rates, _LARGEST_RATE))


def predict(fit: Fit, cells: np.ndarray, level: float) -> Interval:
    """Each cell's expected count, and a central predictive interval for the count itself."""
    random = np.random.default_rng(derive(fit.settings.seed, "predict"))
    result = np.zeros((3, len(cells)))
    for at, law in laws(fit, fit.draws(), cells):
        result[0, at] = law.means().mean(axis=0)
        wide = law.chance_of_zero().mean(axis=0) < (1 + level) / 2  # the rest are exactly [0, 0]
        counts = law.of_cells(wide).sample(random)
        result[1:, at[wide]] = np.quantile(counts, tails(level), axis=0, method="inverted_cdf")
    return Interval(result[0], *result[1:].astype(np.int64))


def laws(fit: Fit, draws: list[State], cells: np.ndarray) -> Iterator[tuple[np.ndarray, Law]]:
    """A few cells at a time: their rows in `cells`, and their law."""
    arranged, order = arrange(cells, fit.tensor.shape)
    mode, trees = fit.prior.dispersed, [draw.tree() for draw in draws]
    step = _CHUNK // max(len(draws), _POISSON_DRAWS if mode is None else _DISPERSED_DRAWS)
    for start in range(0, len(cells), step):
        chunk, at = arranged[start : start + step], order[start : start + step]
        rates = np.array([t.rates(chunk, d.factors) for t, d in zip(trees, draws, strict=True)])
        rates *= depths_at(fit.tensor, cells[at])
        for row, draw in zip(rates, draws, strict=True):
            if draw.effects is not None:
                row *= np.broadcast_to(draw.effects, fit.tensor.shape)[*cells[at].T]
        odds = np.array([draw.odds[cells[at, mode]] for draw in draws if draw.odds is not None])
        yield at, Law(np.maximum(rates, _SMALLEST_RATE), None if mode is None else odds)
