"""A Hamiltonian step for all loadings and core values at once, in a fit with subject effects.

Given the effects, tables and allocations, a loading can hardly move: on real reads, Gibbs steps
alone need thousands of sweeps to forget their start. This step holds none of the three.
"""

import numpy as np

from convpgds.tucker.levels import GivenLevels

LEAPS = 20
_STEP_SIZES = 0.3, 1.0  # the masses bound the curvature, so nothing needs tuning


def hamiltonian_step(
    random: np.random.Generator, target: GivenLevels, start: np.ndarray
) -> np.ndarray:
    """Leapfrog in the logs, and a Metropolis test."""
    x, masses, size = start, target.curvatures(start), random.uniform(*_STEP_SIZES)
    momenta = random.normal(0, np.sqrt(masses))
    with np.errstate(all="ignore"):  # a trajectory that diverges ends in NaN, and is rejected
        before = target.log_density(x) - np.sum(momenta**2 / masses) / 2
        momenta += size / 2 * target.gradient(x)
        for leap in range(1, LEAPS + 1):
            x = x * np.exp(size * momenta / masses)
            momenta += (size if leap < LEAPS else size / 2) * target.gradient(x)
        after = target.log_density(x) - np.sum(momenta**2 / masses) / 2
    return x if np.log(random.random()) < after - before < np.inf else start
