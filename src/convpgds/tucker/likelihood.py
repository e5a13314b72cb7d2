"""Which likelihood the counts need: a short Poisson fit shows if they vary more than it allows."""

from typing import NamedTuple

import numpy as np

from convpgds.kernels.keys import derive
from convpgds.tucker.checkpoint import Fit
from convpgds.tucker.prediction import laws

TRIAL_SWEEPS = 300
RARE, MOST_OUTLIERS = 0.001, 0.01  # a count this improbable is an outlier; so many are too many
MOST_OUTSIDE = 0.125  # of a 90% interval, beyond chance
_MOST_CHECKED = 100_000


class Misfit(NamedTuple):
    """Of the non-zero training counts, against their fitted Poisson given that they are not 0."""

    outside: float  # the share outside its central 90%
    outliers: float  # the share in its top `RARE`; one is forgiven, for a small tensor's sake
    counts: int

    @property
    def is_overdispersed(self) -> bool:
        limit = MOST_OUTSIDE + 3 * np.sqrt(0.09 / self.counts)
        return bool(self.outliers > MOST_OUTLIERS or self.outside > limit)

    def __str__(self) -> str:
        verdict = "more" if self.is_overdispersed else "no more"
        return (
            f"The counts vary {verdict} than Poisson allows. In a Poisson fit, {self.outside:.0%} "
            "of the non-zero ones lay outside their 90% range, where 10% should, and "
            f"{self.outliers:.1%} far above it, where {RARE:.1%} should."
        )


def poisson_misfit(fit: Fit) -> Misfit:
    """From one draw of a Poisson fit: if the model is right, a count's rank in it is uniform."""
    every = slice(None, None, -(-len(fit.tensor.counts) // _MOST_CHECKED))
    counts, ranks = fit.tensor.counts[every], np.empty(len(fit.tensor.counts[every]))
    random = np.random.default_rng(derive(fit.settings.seed, "ranks"))
    for at, law in laws(fit, fit.chains[fit.best_chain()].draws[-1:], fit.tensor.cells[every]):
        above, reaching = law.chance_above(counts[at]), law.chance_above(counts[at] - 1)
        ties = above + random.random(len(at)) * (reaching - above)
        ranks[at] = ties[0] / law.chance_above(0)[0]
    outliers = max(int(np.sum(ranks < RARE)) - 1, 0) / len(counts)
    return Misfit(float(np.mean(np.abs(ranks - 0.5) > 0.45)), float(outliers), len(counts))
