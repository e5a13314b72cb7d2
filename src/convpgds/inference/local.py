"""Moves on a batch's own variables, with the global ones held."""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor

from convpgds.inference.themes import ThemeRates, estimate_thetas
from convpgds.kernels.batch import Batch, group_sums
from convpgds.kernels.interface import Kernels
from convpgds.kernels.keys import derive
from convpgds.kernels.records import COLUMN, FILTER, Dynamics, Locals
from convpgds.model.state import Globals


class LocalState(NamedTuple):
    units: Batch  # the batch with each entry listed M times: once, under the Poisson link
    latents: Locals  # for `units`
    scales: Tensor  # [T] delta
    thetas: Tensor | None = None  # [J, M], with themes


class Statistics(NamedTuple):
    """All that the global variables need to know of a batch."""

    cells: Tensor  # [units] flat indices into D; -1 for padding
    transitions: Tensor  # [directions, K, K] Z
    first: Tensor  # [C, K] l0: the documents' own tables
    exposure: Tensor  # [C] the documents' exposures summed; with themes [C, K], each times theta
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
    background_rate: float = 1.0  # as in `InferenceSettings`

    def start(
        self, batch: Batch, thetas: Tensor | None = None, kept: ThemeRates | None = None
    ) -> LocalState:
        """Nothing assigned, and every position at the mean of a first sentence.

        `thetas` are [all documents, M], indexed by `batch.keys`, and only the proportions in a row
        matter. A document with none, or with zeros, starts at an estimate.
        """
        if not self.model.settings.themes:
            return self.start_at(batch, None)
        if thetas is None:
            return self.start_at(batch, estimate_thetas(self.model, batch, kept=kept))
        starts = thetas[batch.keys.to(thetas.device)].to(batch.keys.device).float()
        usage = self.model.by_theme(self.model.factor_weights.sum(0))[1:]
        level = (starts * usage).sum(1, keepdim=True) / usage.sum()
        starts = starts / level
        if not level.all():
            starts = starts.where(level > 0, estimate_thetas(self.model, batch, kept=kept))
        return self.start_at(batch, starts)

    def start_at(self, batch: Batch, thetas: Tensor | None) -> LocalState:
        """`start`, at the batch's own `thetas` [J, M]."""
        assignments = batch.words.new_full((len(batch.words), 3), -1, dtype=torch.int32)
        bases = self.model.dynamics_given(thetas).bases()
        if thetas is not None:
            bases = bases.index_select(1, batch.document_of_sentence)
        sums = bases * batch.lengths[:, None]
        return LocalState(batch, Locals(assignments, sums), self.held_scales(batch), thetas)

    def held_scales(self, batch: Batch) -> Tensor:
        return self.model.scale.repeat(batch.n_sentences)

    def rates(self, batch: Batch, scales: Tensor) -> Tensor:
        """[C, T] tau0 + delta + tau0 b, with b = carry zeta_next S_next / S (22 and 23)."""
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
        dynamics, width = self.model.dynamics_given(state.thetas), self.model.settings.width
        key = derive(key, "w")
        return self.kernels.draw_weights(state.units, dynamics, state.latents, width, key)

    def redraw_counts(self, batch: Batch, state: LocalState, key: int) -> LocalState:
        """The uncollapsed move: w given the counts, then the counts given w."""
        weights = self.draw_weights(state, key)
        drawn = self.draw_counts(batch, weights, state.latents.sums, state.scales, key)
        return state._replace(units=drawn.units, latents=drawn.latents)

    def draw_sums(
        self,
        units: Batch,
        assignments: Tensor,
        handed_back: Tensor,
        scales: Tensor,
        key: int,
        thetas: Tensor | None = None,
    ) -> LocalState:
        """Sentence sums ~ Gam(S a + counts + those handed back, rate): equation 24, corrected."""
        rates, key = self.rates(units, scales), derive(key, "sums")
        sums = self.kernels.draw_sums(
            units, self.model.dynamics_given(thetas), assignments, handed_back, rates, key
        )
        return LocalState(units, Locals(assignments, sums), scales, thetas)

    def draw_scales(self, state: LocalState, key: int) -> LocalState:
        """delta_t ~ Gam(eps0 + the sentence's units, eps0 + its w summed)."""
        eps0 = self.model.settings.hyperprior
        shapes = eps0 + state.units.entry_offsets.diff().double()
        draws = self.kernels.log_gamma(shapes, derive(key, "delta")).exp()
        return state._replace(scales=(draws / (eps0 + state.latents.sums.sum((0, 2)))).float())

    def sweep(self, state: LocalState, sweeps: int, key: int) -> None:
        """Collapsed sweeps, in place. Given M they are exact under either link."""
        if sweeps:
            rates = self.rates(state.units, state.scales)
            held = self.model.filters, self.sweep_dynamics(state, rates)
            self.kernels.sweep(
                state.units, *held, state.latents, rates, sweeps, derive(key, "sweep")
            )

    def sweep_within_themes(self, state: LocalState, key: int) -> None:
        """A first sweep with the chains cut, so that no token leaves its document's themes."""
        units, latents, scales = state[:3]
        cut = self.sweep_dynamics(state, self.rates(units, scales))._replace(carry=0.0)
        rates = self.kernels.posterior_rates(units, cut, scales)
        self.kernels.sweep(units, self.model.filters, cut, latents, rates, 1, derive(key, "start"))

    def sweep_dynamics(self, state: LocalState, rates: Tensor) -> Dynamics:
        """The prior on w, with all that sweeps need to move theta. `rates` are w's."""
        dynamics = self.model.dynamics_given(state.thetas)
        if dynamics.themes is None:
            return dynamics
        shapes, prior_rates = self.model.theta_prior(state.units)
        theta_rates = prior_rates + self._theme_exposures(state.units, rates)
        themes = dynamics.themes._replace(
            shapes=shapes, rates=theta_rates, background_rate=self.background_rate
        )
        return dynamics._replace(themes=themes)

    def collect(self, state: LocalState, key: int, sweeps: int = 0) -> tuple[Statistics, Tensor]:
        """After any `sweeps`, draw the tables (17 to 21), and then theta in place.

        Returns the statistics, and the counts handed back. With themes the sums are then stale.
        """
        model, (units, latents, scales, thetas) = self.model, state
        settings, rates = model.settings, self.rates(units, scales)
        dynamics = self.sweep_dynamics(state, rates)
        if sweeps and thetas is not None:
            tables = self.kernels.sweep_to_tables(
                units, model.filters, dynamics, latents, rates, sweeps, derive(key, "sweep")
            )
        else:
            self.sweep(state, sweeps, key)
            tables = self.kernels.draw_tables(
                units, dynamics, latents, settings.width, derive(key, "tables")
            )
        rows = units.words * settings.width + latents.assignments[:, COLUMN]
        cells = rows * settings.filters + latents.assignments[:, FILTER]
        cells = units.masked(cells, "entries", fill=-1)

        if dynamics.themes is None:
            exposure = self._exposures(units, rates).sum(1)
        else:
            exposures = self._document_exposures(units, rates)
            assert dynamics.themes.shapes is not None
            assert dynamics.themes.rates is not None
            own = reduce(torch.add, tables.own)
            shapes = dynamics.themes.shapes + model.by_theme(own)[:, 1:]
            draws = self.kernels.document_gammas(units, shapes, derive(key, "theta"))
            torch.div(draws, dynamics.themes.rates, out=thetas)
            exposure = (exposures[:, :, None] * dynamics.themes.by_filter()).sum(1)
        first = units.masked(tables.own, "documents", dim=1).sum(1, dtype=torch.int32)
        totals = first, exposure, units.masked(latents.sums, "sentences", dim=1).sum()
        return Statistics(cells, tables.transitions, *totals), tables.handed_back

    def _exposures(self, batch: Batch, rates: Tensor) -> Tensor:
        """[C, T] tau0 zeta S, times the share of each sentence's prior that is its document's."""
        tau0, dynamics = self.model.settings.concentration, self.model.dynamics
        exposures = tau0 * (rates / tau0).log() * batch.masked(batch.lengths, "sentences")
        if dynamics.n_chains:
            exposures *= torch.where(batch.chain_starts[: len(rates)], 1.0, 1 - dynamics.carry)
        return exposures

    def _document_exposures(self, batch: Batch, rates: Tensor) -> Tensor:
        """[C, J] E."""
        exposures = self._exposures(batch, rates).double()  # so the order of adding hardly matters
        return group_sums(exposures, batch.document_of_sentence, batch.n_documents, dim=1).float()

    def _theme_exposures(self, batch: Batch, rates: Tensor) -> Tensor:
        """[J, M] the sum over layers of E times the theme's v."""
        usage = self.model.by_theme(self.model.factor_weights)[:, None, 1:]
        return (self._document_exposures(batch, rates)[:, :, None] * usage).sum(0)
