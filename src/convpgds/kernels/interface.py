"""What every backend provides. `records` explains the axes.

`filters` is D as [V, F, K]. A call's draws depend on its `key` alone, and in the fast backends a
document's draws depend on the key and on `batch.keys`, not on the rest of the batch.
"""

from typing import Protocol

from torch import Tensor, nn

from convpgds.kernels.batch import Batch
from convpgds.kernels.records import Counts, Dynamics, Inferred, Locals, Tables, WeibullDraw


class Kernels(Protocol):
    # Draws, element by element.

    def log_gamma(self, shapes: Tensor, key: int) -> Tensor:
        """Logs of Gam(shape, 1) draws; float64 in and out."""

    def crt(self, customers: Tensor, concentrations: Tensor, key: int) -> Tensor:
        """Chinese restaurant tables, int64, for int64 customers and float64 concentrations."""

    def truncated_poisson(self, rates: Tensor, key: int) -> Tensor:
        """Poisson draws given that each is at least 1, int64, for float64 rates."""

    def document_gammas(self, batch: Batch, shapes: Tensor, key: int) -> Tensor:
        """[J, M] Gam(shape, 1) draws, each row from its document's stream."""

    # Entries and positions.

    def token_rates(self, batch: Batch, filters: Tensor, weights: Tensor) -> Tensor:
        """[E] the convolution of D with w [C, N, K], at the entries only."""

    def allocate(self, batch: Batch, filters: Tensor, weights: Tensor, key: int) -> Tensor:
        """[E, 3] give each entry to one term of its rate, in proportion to that term."""

    def draw_posterior(
        self, batch: Batch, filters: Tensor, log_means: Tensor, shape_logits: Tensor, key: int
    ) -> WeibullDraw:
        """Draw w from Weibulls, differentiably in their two parameters, each [C, N, K]."""

    def recur(self, batch: Batch, recurrence: nn.GRU, sentences: Tensor) -> Tensor:
        """[T, states] a GRU of one layer over each document's `sentences` [T, inputs]."""

    # Chains.

    def posterior_rates(self, batch: Batch, dynamics: Dynamics, scales: Tensor) -> Tensor:
        """[C, T] tau0 + delta + tau0 b, for delta [T]: w's rate with later sentences summed out."""

    def draw_tables(
        self, batch: Batch, dynamics: Dynamics, state: Locals, width: int, key: int
    ) -> Tables:
        """Pass counts from each chain's last sentence to its first."""

    def draw_sums(
        self,
        batch: Batch,
        dynamics: Dynamics,
        assignments: Tensor,
        handed_back: Tensor,
        rates: Tensor,
        key: int,
    ) -> Tensor:
        """[C, T, K] draw the sentence sums from each chain's first sentence to its last."""

    def draw_weights(
        self, batch: Batch, dynamics: Dynamics, state: Locals, width: int, key: int
    ) -> Tensor:
        """[C, N, K] share each sentence sum among its positions, by a Dirichlet draw."""

    # Local sweeps, under the Poisson link.

    def sweep(
        self,
        batch: Batch,
        filters: Tensor,
        dynamics: Dynamics,
        state: Locals,
        rates: Tensor,
        sweeps: int,
        key: int,
    ) -> None:
        """Resample `state` in place, `sweeps` times, and between two sweeps the thetas too."""

    def sweep_to_tables(
        self,
        batch: Batch,
        filters: Tensor,
        dynamics: Dynamics,
        state: Locals,
        rates: Tensor,
        sweeps: int,
        key: int,
    ) -> Tables:
        """`sweep` at least once, and keep the last sweep's tables in place of drawing its sums."""

    def infer(
        self,
        batch: Batch,
        filters: Tensor,
        column_mass: Tensor,
        dynamics: Dynamics,
        state: Locals,
        rates: Tensor,
        hidden: Tensor,
        burn_in: int,
        kept: int,
        key: int,
    ) -> Inferred:
        """Sweep and average. An entry marked in `hidden` [E] is present, but may be any word.

        `column_mass` [F, K] is `filters.sum(0)`.
        """

    # Global variables. A `simplex` is [R, K] with columns that sum to 1, and is updated in place.
    # Its Dirichlet posterior is g = rho counts + prior, with `prior` [R, K] or [1, K].

    def tlasgr_step(
        self,
        simplex: Tensor,
        counts: Counts,
        prior: Tensor,
        rho: float,
        gains: Tensor,
        totals: Tensor,
        temperature: float,
        key: int,
    ) -> None:
        """Add gain (g - total simplex) and noise of variance 2 temperature gain simplex.

        Then clip and renormalise. `gains` and `totals`, the column sums of g, are [K].
        """

    def cir_step(
        self,
        simplex: Tensor,
        counts: Counts,
        prior: Tensor,
        rho: float,
        scales: Tensor,
        memory: float,
        key: int,
    ) -> Tensor:
        """Move `simplex * scales` by an exact Cox-Ingersoll-Ross transition towards Gam(g, 1).

        `memory` is exp(-step size), so 0 gives a fresh Dirichlet draw. Returns the new scales [K].
        """

    def scan_factor_weights(
        self, factor_weights: Tensor, draws: Tensor, base_rates: Tensor, exposures: Tensor
    ) -> Tensor:
        """For k in turn, v_k = draw_k / (base_k + sum over j != k of (r_k + r_j) v_j).

        All are float64 [C, K]; `exposures` is r.
        """
