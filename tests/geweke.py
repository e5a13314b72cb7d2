"""Geweke's (2004) joint-distribution test.

Draw (state, data) in two ways: independently from the model, and by a chain that alternates a
sweep of the sampler with fresh data. If the sampler is right, every statistic has one mean in both.
"""

import numpy as np
from scipy.stats import norm

from convpgds.evaluation.diagnostics import effective_sample_size


def run(simulate, step, statistics, samples):
    """Z-scores from `simulate(i) -> joint`, `step(joint, i) -> joint`, `statistics(joint) -> dict`.

    `step` sweeps once and then redraws the data. Each `i` is used once, so it can key the draws.
    """
    marginal = [statistics(simulate(i)) for i in range(samples)]
    joint, successive = simulate(samples), []
    for i in range(samples + 1, 2 * samples + 1):
        joint = step(joint, i)
        successive.append(statistics(joint))
    return z_scores(marginal, successive)


def z_scores(marginal, successive):
    """Each statistic's z-score, from two lists of {name: value}. Bounded statistics work best."""
    scores = {}
    for name in marginal[0]:
        independent, chain = (
            np.array([float(draw[name]) for draw in draws]) for draws in (marginal, successive)
        )
        # A chain that never moves has no error of its own to hide behind.
        chain_error = chain.var() / effective_sample_size(chain) if np.ptp(chain) else 0.0
        error = np.sqrt(independent.var() / len(independent) + chain_error)
        scores[name] = float((chain.mean() - independent.mean()) / max(error, 1e-12))
    return scores


def disagreements(scores, false_alarm=1e-3):
    """The scores too large for chance: a right sampler has any with probability `false_alarm`."""
    limit = norm.isf(false_alarm / (2 * len(scores)))
    return {name: round(z, 1) for name, z in scores.items() if not abs(z) < limit}
