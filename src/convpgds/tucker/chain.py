"""One Markov chain: its warm-up, its kept draws and its traces."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter

import numpy as np

from convpgds.kernels.keys import derive
from convpgds.tucker.dispersion import Sweep, dispersed_sweep
from convpgds.tucker.gibbs import sweep
from convpgds.tucker.model import Prior, State
from convpgds.tucker.observed import Observed
from convpgds.tucker.warmup import (
    EFFECTS_BEGIN,
    JUDGED_SWEEPS,
    PLANTING_ENDS,
    RACE_ENDS,
    THINNING_ENDS,
    warm_sweep,
)

TRACED = ("log_likelihood", "active", "seconds")


@dataclass
class Chain:
    """A sweep's randomness depends only on `key` and its number, so a chain resumes exactly."""

    key: int
    state: State
    draws: list[State] = field(default_factory=list)
    trace: list[tuple[float, ...]] = field(default_factory=list)  # `TRACED`, for each sweep
    rivals: Sequence["Chain"] = ()  # its other starts, until the race ends

    def advance(self, prior: Prior, data: Observed, sampler: str, warmup: int, thin: int) -> None:
        """Sweep once. After warm-up, keep the first state and then every `thin`-th."""
        step, start = len(self.trace), perf_counter()
        for rival in self.rivals:
            if len(rival.trace) == step:  # an interruption may have left it ahead
                rival.advance(prior, data, sampler, warmup, thin)
        move: Sweep = partial(sweep, sampler=sampler)
        progress = 1.0
        if step < warmup:
            progress = step / warmup
            if prior.subjects is not None:
                progress = float(np.interp(progress, [0, EFFECTS_BEGIN, 1], [0, THINNING_ENDS, 1]))
            if progress < THINNING_ENDS:
                prior = replace(prior, subjects=None)
            move = partial(warm_sweep, sampler=sampler, progress=progress)
        if prior.dispersed is not None:
            move = partial(
                dispersed_sweep, poisson_sweep=move, is_planting=progress < PLANTING_ENDS
            )
        state, fit = move(derive(self.key, step), prior, self.state, data)
        traced = fit, float(np.count_nonzero(state.counts)), perf_counter() - start
        if step >= warmup and (step - warmup) % thin == 0:
            self.draws.append(state)
        self.state = state
        self.trace.append(traced)
        if self.rivals and step + 1 >= RACE_ENDS * warmup:
            best = max([self, *self.rivals], key=Chain._recent_fit)
            self.state, self.rivals = best.state, ()

    def _recent_fit(self) -> float:
        return sum(traced[0] for traced in self.trace[-JUDGED_SWEEPS:])
