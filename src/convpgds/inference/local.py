"""Moves on a batch's own variables, with the global ones held."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from convpgds.kernels.batch import Batch
from convpgds.kernels.interface import Kernels
from convpgds.kernels.keys import derive
from convpgds.kernels.records import COLUMN, FILTER, Locals
from convpgds.model.state import Globals


class LocalState(NamedTuple):
    units: Batch  # the batch with each entry listed M times: once, under the Poisson link
    latents: Locals  # for `units`
    scales: Tensor  # [T] delta


class Statistics(NamedTuple):
    """All that the global variables need to know of a batch."""

    cells: Tensor  # [units] flat indices into D
    transitions: Tensor  # [directions, K, K] Z
    first: Tensor  # [C, K] l0
    exposure: Tensor  # [C] tau0 zeta S, summed over the sentences that have no predecessor
    mass: Tensor  # [] w summed; the units over this is the average delta

    @classmethod
    def pool(cls, parts: "list[Statistics]") -> "Statistics":
        cells, *others = zip(*parts, strict=True)
        return cls(torch.cat(cells), *(torch.stack(values).sum(0) for values in others))


@dataclass(frozen=True)
class LocalSampler:
    kernels: Kernels
    model: Globals
    link: str = "poisson"

    def start(self, batch: Batch) -> LocalState:
        """Nothing assigned, and every position at the mean of a first sentence."""
        assignments = batch.words.new_full((len(batch.words), 3), -1, dtype=torch.int32)
        sums = self.model.factor_weights[:, None, :] * batch.lengths[:, None]
        return LocalState(batch, Locals(assignments, sums), self.held_scales(batch))

    def held_scales(self, batch: Batch) -> Tensor:
        return self.model.scale.repeat(batch.n_sentences)

    def rates(self, batch: Batch, scales: Tensor) -> Tensor:
        """[C, T] tau0 + delta + tau0 b, with b = zeta_next S_next / S (equations 22 and 23)."""
        return self.kernels.posterior_rates(batch, self.model.dynamics, scales)

    def draw_counts(
        self, batch: Batch, weights: Tensor, sums: Tensor, scales: Tensor, key: int
    ) -> LocalState:
        """Given w: M ~ truncated Poisson under the Bernoulli link, then each unit's source (10)."""
        if self.link == "bernoulli":
            rates = self.kernels.token_rates(batch, self.model.filters, weights)
            rates = (rates * scales[batch.sentence_of_entry]).double()
            batch = batch.repeat_entries(self.kernels.truncated_poisson(rates, derive(key, "M")))
        assignments = self.kernels.allocate(batch, self.model.filters, weights, derive(key, "A"))
        return LocalState(batch, Locals(assignments, sums), scales)

    def draw_weights(self, state: LocalState, key: int) -> Tensor:
        """[C, N, K] w = the sentence sums times Dir(a + counts) over positions."""
        dynamics, width = self.model.dynamics, self.model.settings.width
        key = derive(key, "w")
        return self.kernels.draw_weights(state.units, dynamics, state.latents, width, key)

    def redraw_counts(self, batch: Batch, state: LocalState, key: int) -> LocalState:
        """The uncollapsed move: w given the counts, then the counts given w."""
        weights = self.draw_weights(state, key)
        return self.draw_counts(batch, weights, state.latents.sums, state.scales, key)

    def draw_sums(
        self, units: Batch, assignments: Tensor, handed_back: Tensor, scales: Tensor, key: int
    ) -> LocalState:
        """Sentence sums ~ Gam(S a + counts + those handed back, rate): equation 24, corrected."""
        rates, key = self.rates(units, scales), derive(key, "sums")
        sums = self.kernels.draw_sums(
            units, self.model.dynamics, assignments, handed_back, rates, key
        )
        return LocalState(units, Locals(assignments, sums), scales)

    def draw_scales(self, state: LocalState, key: int) -> LocalState:
        """delta_t ~ Gam(eps0 + the sentence's units, eps0 + its w summed)."""
        eps0 = self.model.settings.hyperprior
        shapes = eps0 + state.units.entry_offsets.diff().double()
        draws = self.kernels.log_gamma(shapes, derive(key, "delta")).exp()
        return state._replace(scales=(draws / (eps0 + state.latents.sums.sum((0, 2)))).float())

    def sweep(self, state: LocalState, sweeps: int, key: int) -> None:
        """Collapsed sweeps, in place. Given M they are exact under either link."""
        if sweeps:
            units, latents, scales = state
            held = self.model.filters, self.model.dynamics
            rates = self.rates(units, scales)
            self.kernels.sweep(units, *held, latents, rates, sweeps, derive(key, "sweep"))

    def collect(self, state: LocalState, key: int) -> tuple[Statistics, Tensor]:
        """Draw the tables (17 to 21). Returns the statistics, and the counts handed back."""
        (units, latents, scales), settings = state, self.model.settings
        tables = self.kernels.draw_tables(
            units, self.model.dynamics, latents, settings.width, derive(key, "tables")
        )
        rows = units.words * settings.width + latents.assignments[:, COLUMN]
        cells = rows * settings.filters + latents.assignments[:, FILTER]

        tau0 = settings.concentration
        exposures = tau0 * (self.rates(units, scales) / tau0).log() * units.lengths
        if settings.directions:
            exposures *= units.chain_starts[: settings.directions]
        totals = exposures.sum(1), latents.sums.sum()
        return Statistics(cells, tables.transitions, tables.first, *totals), tables.handed_back
