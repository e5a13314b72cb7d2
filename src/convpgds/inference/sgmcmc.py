"""Stochastic-gradient MCMC: local sweeps on a mini-batch, then one step of the global variables."""

import math
from dataclasses import replace
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from convpgds.inference.conditionals import draw_shrinkage, filter_posterior
from convpgds.inference.local import LocalSampler, Statistics
from convpgds.inference.settings import InferenceSettings
from convpgds.kernels.batch import Batch
from convpgds.kernels.interface import Kernels
from convpgds.kernels.keys import derive
from convpgds.kernels.records import Counts
from convpgds.model.state import Globals


def sample_batch(
    sampler: LocalSampler, settings: InferenceSettings, batch: Batch, key: int
) -> Statistics:
    """The local half of Algorithm 1, from a fresh start."""
    sampler = replace(sampler, background_rate=settings.background_rate)
    state = sampler.start(batch)
    if settings.link == "poisson" and not settings.draw_scales:
        return sampler.collect(state, key, settings.sweeps)[0]
    for index in range(settings.sweeps):
        own_key = derive(key, index)
        if index and settings.link == "bernoulli":
            state = sampler.redraw_counts(batch, state, own_key)
        sampler.sweep(state, 1, own_key)
        if settings.draw_scales:
            state = sampler.draw_scales(state, own_key)
    return sampler.collect(state, key)[0]


class Pace(NamedTuple):
    """The numbers that change from step to step. Under a CUDA graph each float is a tensor."""

    rho: float  # the corpus's size over the batch's
    size: float  # e_i
    memory: float  # of a CIR step of that size
    mass_weight: float  # the batch's share in TLASGR's preconditioner
    count_weight: float  # and in the running averages of counts
    first: bool

    @classmethod
    def at(cls, settings: InferenceSettings, rho: float, step: int) -> Self:
        size = settings.step_size_at(step)
        weights = (step + 1) ** -0.9, min(size, 1.0) if step else 1.0
        return cls(rho, size, math.exp(-size), *weights, not step)


def step_simplex(
    kernels: Kernels,
    settings: InferenceSettings,
    simplex: Tensor,
    mass: Tensor,
    counts: Counts,
    prior: Tensor,
    pace: Pace,
    key: int,
) -> None:
    """Move `simplex` [R, K] towards Dir(rho counts + prior) in place (equations 27 and 28).

    `mass` [K] is the step's own state: TLASGR's preconditioner M, or CIR's unnormalised sum.
    """
    rho = pace.rho
    totals = rho * counts.values.sum(0) + prior.sum(0) * (len(simplex) // len(prior))
    if settings.simplex_step == "cir":
        scales = totals if pace.first else mass
        mass.copy_(kernels.cir_step(simplex, counts, prior, rho, scales, pace.memory, key))
    else:
        mass.lerp_(totals, pace.mass_weight)
        gains = torch.minimum(pace.size / mass, 1 / totals)  # beyond 1 / total the step overshoots
        kernels.tlasgr_step(simplex, counts, prior, rho, gains, totals, settings.temperature, key)


class GlobalStepper(nn.Module):
    """The global half of Algorithms 1 and 2. Its buffers are all that it remembers."""

    filter_mass: Tensor
    transition_mass: Tensor
    transitions: Tensor  # these three are running averages, at the size of the corpus
    first: Tensor
    exposure: Tensor

    def __init__(self, model: Globals, settings: InferenceSettings) -> None:
        super().__init__()
        self.settings = settings
        for name, like in {
            "filter_mass": model.factor_weights[0],
            "transition_mass": model.transitions[:, 0],
            "transitions": model.transitions,
            "first": model.factor_weights,
            "exposure": model.factor_weights if model.settings.themes else model.factor_rate,
        }.items():
            self.register_buffer(name, like.new_zeros(like.shape))

    def update(
        self, kernels: Kernels, model: Globals, batch: Statistics, rho: float, step: int, key: int
    ) -> None:
        """`rho` is the corpus's size over the batch's."""
        self.update_at(kernels, model, batch, Pace.at(self.settings, rho, step), key)

    def update_at(
        self, kernels: Kernels, model: Globals, batch: Statistics, pace: Pace, key: int
    ) -> None:
        def move(simplex: Tensor, mass: Tensor, counts: Counts, prior: Tensor, name: str) -> None:
            own_key = derive(key, name)
            step_simplex(kernels, self.settings, simplex, mass, counts, prior, pace, own_key)

        move(model.filter_matrix, self.filter_mass, *filter_posterior(model, batch.cells), "D")
        if model.settings.themes and self.settings.temperature:  # noise takes no heed of the prior
            model.mask_filters()
        for index, prior in enumerate(model.transition_prior().float()):
            counts = Counts.of_matrix(batch.transitions[index])
            move(model.transitions[index], self.transition_mass[index], counts, prior, f"Pi{index}")

        for name in ("transitions", "first", "exposure"):
            getattr(self, name).lerp_(pace.rho * getattr(batch, name).float(), pace.count_weight)
        draw_shrinkage(kernels, model, self.transitions.round(), self.first, self.exposure, key)
