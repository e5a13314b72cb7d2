"""Running a fit's chains."""

from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from convpgds.tucker.checkpoint import Fit
from convpgds.tucker.observed import Observed

Callback = Callable[[Fit], None]


def run_chains(fit: Fit, progress: bool, callback: Callback | None = None) -> None:
    """Make the sweeps that are left. `callback` is called whenever all chains have made one."""
    settings = fit.settings
    data = Observed.from_tensor(fit.tensor, whole=fit.prior.subjects is not None)
    total, hidden = settings.warmup + settings.sweeps, None if progress else True
    with (
        tqdm(total=total, initial=fit.done, unit="sweep", disable=hidden) as bar,
        threadpool_limits(1, "blas"),  # its threads would spin against the kernels' own
    ):
        for step in range(fit.done, total):
            for chain in fit.chains:
                if len(chain.trace) == step:
                    chain.advance(fit.prior, data, settings.sampler, settings.warmup, settings.thin)
            bar.set_description("Warm-up" if step < settings.warmup else "Sampling", refresh=False)
            bar.set_postfix(active=np.count_nonzero(chain.state.counts), refresh=False)
            bar.update()
            if callback:
                callback(fit)
