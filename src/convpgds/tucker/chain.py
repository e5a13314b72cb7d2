"""One Markov chain: its warm-up, its kept draws and its traces."""

from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter

import numpy as np

from convpgds.kernels.keys import derive
from convpgds.tucker.dispersion import Sweep, dispersed_sweep
from convpgds.tucker.gibbs import sweep
from convpgds.tucker.model import Prior, State
from convpgds.tucker.observed import Observed
from convpgds.tucker.warmup import EFFECTS_BEGIN, THINNING_ENDS, warm_sweep

TRACED = ("log_likelihood", "active", "seconds")


@dataclass
class Chain:
    """A sweep's randomness depends only on `key` and its number, so a chain resumes exactly."""

    key: int
    state: State
    draws: list[State] = field(default_factory=list)
    trace: list[tuple[float, ...]] = field(default_factory=list)  # `TRACED`, for each sweep

    def advance(self, prior: Prior, data: Observed, sampler: str, warmup: int, thin: int) -> None:
        """Sweep once. After warm-up, keep the first state and then every `thin`-th."""
        step, start = len(self.trace), perf_counter()
        move: Sweep = partial(sweep, sampler=sampler)
        if step < warmup:
            progress = step / warmup
            if prior.subjects is not None:
                progress = float(np.interp(progress, [0, EFFECTS_BEGIN, 1], [0, THINNING_ENDS, 1]))
            if progress < THINNING_ENDS:
                prior = replace(prior, subjects=None)
            move = partial(warm_sweep, sampler=sampler, progress=progress)
        if prior.dispersed is not None:
            move = partial(dispersed_sweep, poisson_sweep=move)
        state, fit = move(derive(self.key, step), prior, self.state, data)
        traced = fit, float(np.count_nonzero(state.counts)), perf_counter() - start
        if step >= warmup and (step - warmup) % thin == 0:
            self.draws.append(state)
        self.state = state
        self.trace.append(traced)
