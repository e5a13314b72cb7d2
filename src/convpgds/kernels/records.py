"""What kernels take and return.

Axes: V words, F filter columns, K filters, M themes, and a batch's J documents, T sentences,
N positions and E entries. w has C layers: one for each chain (forward, then backward), or a single
one where the model has no chain. Tensors are contiguous and float32 unless marked.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor

NEGLIGIBLE = 1e-10
"""Sentence sums below this are flushed to 0, and prior shapes are raised to it."""

SIMPLEX_FLOOR = 1e-15
"""The least entry of a filter or transition matrix; keeps products clear of denormal numbers."""

INVERSE_SHAPE_RANGE = (0.02, 6.0)
"""Bounds on 1 / shape of the encoder's Weibulls, between which a sigmoid moves."""

LAYER, COLUMN, FILTER = range(3)
"""The fields of `assignments` [E, 3], int32. An entry whose layer is -1 is not yet assigned."""


def left_padding(width: int) -> int:
    """Column f of a filter at position s lies on the sentence's column s + f - left_padding."""
    return (width - 1) // 2


class Themes(NamedTuple):
    """How much a batch's documents use each group of filters."""

    of_filter: Tensor  # [K] int64; -1 is the background, whose theta is 1
    thetas: Tensor  # [J, M]
    background_words: Tensor  # [V] bool; D is at its floor for these in every theme's filters
    shapes: Tensor | None = None  # [J, M] of theta's prior; this and the rest are for sweeps
    rates: Tensor | None = None  # [J, M] of theta's conditional
    background_rate: float = 1.0  # the chance that a sweep redraws a sentence's background words

    def by_filter(self) -> Tensor:
        """[J, K] each filter's theta."""
        padded = torch.nn.functional.pad(self.thetas, (1, 0), value=1.0)
        return padded.gather(1, (self.of_filter + 1).expand(len(padded), -1))


class Dynamics(NamedTuple):
    """The prior on w."""

    transitions: Tensor  # [chains, K, K] Pi, as [next, previous]: columns sum to 1
    factor_weights: Tensor  # [C, K] v
    concentration: float  # tau0
    carry: float = 1.0  # the share of a later sentence's prior that comes from the one before
    themes: Themes | None = None

    @property
    def n_chains(self) -> int:
        """The layers in which a sentence depends on the one before."""
        return len(self.transitions) if self.carry > NEGLIGIBLE else 0

    def bases(self) -> Tensor:
        """[C, J, K] v theta, w's mean in a first sentence. Without themes, v as [C, 1, K]."""
        v = self.factor_weights[:, None]
        return v if self.themes is None else (v * self.themes.by_filter()).contiguous()


class Locals(NamedTuple):
    """A batch's latent state, with the shares of positions within a sentence integrated out."""

    assignments: Tensor  # [E, 3] int32
    sums: Tensor  # [C, T, K] w summed over each sentence


class Tables(NamedTuple):
    """Counts passed along the chains, int32."""

    handed_back: Tensor  # [C, T, K] tables of the following sentence that chose this source
    transitions: Tensor  # [chains, K, K] Z
    own: Tensor  # [C, J, K] L: tables that chose the document, as all of a first sentence's do


class Inferred(NamedTuple):
    """Averages over the kept sweeps, with the global variables held."""

    mean_sums: Tensor  # [T, K] posterior mean of w, summed over layers and each sentence
    probabilities: Tensor  # [E] of each hidden entry's word, given the rest; 0 elsewhere
    assignments: Tensor  # [E, 3] int32, from the last sweep
    mean_counts: Tensor  # [T, K] expected entries of each sentence that each filter explains


class WeibullDraw(NamedTuple):
    """One draw from the encoder's posterior, reduced to what the ELBO needs."""

    weights: Tensor  # [C, N, K] the draw of w; carries no gradient
    rates: Tensor  # [E] each entry's Poisson rate under the draw
    sums: Tensor  # [C, T, K] the draw, summed over each sentence
    log_sums: Tensor  # [C, T, K] E[log w], likewise
    mean_totals: Tensor  # [C, T] E[w], summed over each sentence and all filters
    log_shape_totals: Tensor  # [C, T] log of the Weibull shape, likewise


class Counts(NamedTuple):
    """A count matrix [R, K] whose row r is `values[slots[r]]`. Empty rows may share one slot."""

    slots: Tensor  # [R] int64
    values: Tensor  # [U, K]

    @classmethod
    def of_matrix(cls, matrix: Tensor) -> Self:
        return cls(torch.arange(len(matrix), device=matrix.device), matrix.float())

    @classmethod
    def of_cells(cls, cells: Tensor, n_rows: int, n_columns: int) -> Self:
        """Count flat indices into a matrix, in memory that follows the fewer of cells and rows.

        A cell of -1 is padding, and counts for nothing.
        """
        rows, columns = (cells // n_columns).clamp_min_(0), cells % n_columns
        n_slots = min(len(cells) + 1, n_rows)
        slots = torch.arange(n_slots, device=cells.device)
        if n_slots < n_rows:  # a row takes the slot of its last cell, and slot 0 stays empty
            slots = cells.new_zeros(n_rows).scatter_reduce_(0, rows, slots[1:], "amax")
        values = torch.zeros(n_slots * n_columns, device=cells.device)
        values.index_add_(0, slots[rows] * n_columns + columns, (cells >= 0).to(values))
        return cls(slots, values.view(n_slots, n_columns))

    def dense(self) -> Tensor:
        return self.values[self.slots]
