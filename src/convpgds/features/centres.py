"""How near a text is to each group of texts, its own part left out."""

import numpy as np


def cosines_to_centres(
    vectors: np.ndarray, memberships: np.ndarray, voices: np.ndarray
) -> np.ndarray:
    """[n, M] between each unit vector and the sum of each group's other voices."""
    sums = (memberships * voices[:, None]).T @ vectors
    dots = vectors @ sums.T
    squares = (sums**2).sum(1) - 2 * memberships * dots + memberships**2
    return (dots - memberships) / np.sqrt(squares.clip(1e-3))
