"""From settings and a tensor to a fit that is ready to run."""

import math
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from convpgds.errors import UserError, check_choice, check_count
from convpgds.kernels.keys import derive
from convpgds.tucker.chain import Chain
from convpgds.tucker.checkpoint import Fit
from convpgds.tucker.depth import with_depths
from convpgds.tucker.dispersion import first_odds
from convpgds.tucker.likelihood import TRIAL_SWEEPS, poisson_misfit
from convpgds.tucker.model import Prior
from convpgds.tucker.observed import Observed
from convpgds.tucker.sampling import run_chains
from convpgds.tucker.settings import MOST_LISTED, FitSettings
from convpgds.tucker.tensor import CountTensor, hold_out
from convpgds.tucker.warmup import STARTS, initial_state

DEFAULT_COMPONENTS, MOST_COMPONENTS = 20, 100_000
MOST_ENTRIES = {"motif": 1e300, "naive": 1e8, "dense": 1e6}
MOST_KEPT = 500_000_000  # numbers in all kept draws: 4 GB
# Subject effects visit every cell, so by default they need a tensor this small or this full.
FEW_CELLS, CELLS_A_NON_ZERO = 1_000_000, 50


def start_fit(tensor: CountTensor, settings: FitSettings) -> Fit:
    """Its settings have the core's shape and the likelihood that were chosen."""
    if settings.likelihood != "auto":
        return _started(tensor, settings)
    if settings.dispersion or settings.subject_effects:
        return _started(tensor, replace(settings, likelihood="negative_binomial"))
    poisson = _started(tensor, replace(settings, likelihood="poisson"))
    misfit = poisson_misfit(_trial(poisson))
    if not misfit.is_overdispersed:
        return replace(poisson, reason=str(misfit))
    fit = _started(tensor, replace(settings, likelihood="negative_binomial"))
    return replace(fit, reason=str(misfit))


def _trial(fit: Fit) -> Fit:
    """A short run of one chain, which leaves `fit` as it was."""
    settings = replace(fit.settings, warmup=TRIAL_SWEEPS, sweeps=1, chains=1)
    trial = replace(fit, settings=settings, chains=[Chain(fit.chains[0].key, fit.chains[0].state)])
    run_chains(trial, settings.progress)
    return trial


def extend(fit: Fit, sweeps: int) -> None:
    """Ask for `sweeps` after warm-up in all."""
    settings = replace(fit.settings, sweeps=sweeps)
    _check_size(settings, fit.prior, fit.tensor.shape)
    if settings.warmup + sweeps < fit.done:
        raise UserError(f"sweeps is {sweeps}, but {fit.done - settings.warmup} are done already.")
    fit.settings = settings


def _started(tensor: CountTensor, settings: FitSettings) -> Fit:
    core, seed = _core_shape(settings.core, tensor), settings.seed
    heldout = settings.heldout, settings.heldout_unit, settings.heldout_max_cells
    training, cells, counts = hold_out(derive(seed, "heldout"), tensor, *heldout)
    if not len(training.counts):
        raise UserError("There is nothing to fit: every count is zero, missing or held out.")
    training = with_depths(training)

    total, odds, dispersed, subjects = float(training.counts.sum()), None, None, None
    if settings.likelihood == "negative_binomial":
        dispersed = _dispersed_mode(settings, training)
        subjects = _subject_mode(settings, training, dispersed)
        data = Observed.from_tensor(training)
        odds = first_odds(data, dispersed, training.observed_cells / training.shape[dispersed])
        total = float(np.sum(data.counts / odds[data.rows(dispersed)]))

    size, dense = math.prod(map(float, core)), settings.sampler == "dense"
    active = size if dense else min(settings.expected_active, size / 2)
    prior = Prior(
        core,
        core_shape=settings.core_shape,
        core_rate=settings.core_shape * active / total,  # so the prior expects the total seen
        factor_shape=settings.factor_shape,
        expected_active=active,
        hurdle_factors=settings.hurdle_factors,
        dispersed=dispersed,
        subjects=subjects,
    )
    _check_size(settings, prior, tensor.shape)
    effects = None if subjects is None else np.ones(prior.effect_lengths(tensor.shape))

    def chain(key: int, starts: int = 1) -> Chain:
        state = replace(
            initial_state(key, prior, tensor.shape, total, dense), odds=odds, effects=effects
        )
        return Chain(key, state, rivals=[chain(derive(key, "rival", n)) for n in range(1, starts)])

    starts = STARTS if subjects is not None and settings.warmup else 1
    chains = [chain(derive(seed, "chain", number), starts) for number in range(settings.chains)]
    return Fit(replace(settings, core=core), training, cells, counts, prior, chains)


def _check_size(settings: FitSettings, prior: Prior, shape: tuple[int, ...]) -> None:
    """Refuse, before the first sweep, a run that could not finish."""
    if prior.size > MOST_ENTRIES[settings.sampler]:
        raise UserError(
            f"The core has {prior.size:.3g} entries, and sampler={settings.sampler} allows "
            f"{MOST_ENTRIES[settings.sampler]:.0e}."
        )
    a_draw = np.dot(shape, prior.core) + (2 * prior.size if settings.sampler == "dense" else 0)
    a_draw += 0 if prior.subjects is None else math.prod(prior.effect_lengths(shape))
    kept = float(a_draw) * settings.chains * math.ceil(settings.sweeps / settings.thin)
    if kept > MOST_KEPT:
        raise UserError(
            f"The kept draws would hold {kept:,.0f} numbers; the limit is {MOST_KEPT:,}. "
            "Raise thin, or lower sweeps, chains or core."
        )


def _dispersed_mode(settings: FitSettings, tensor: CountTensor) -> int:
    if settings.dispersion is not None:
        check_choice("dispersion", settings.dispersion, tensor.labels)
    return tensor.places([settings.dispersion or tensor.counted_mode()])[0]


def _subject_mode(settings: FitSettings, tensor: CountTensor, dispersed: int) -> int | None:
    """The mode that is neither dispersed nor time, if it is to have effects."""
    others = [m for m, mode in enumerate(tensor.labels) if m != dispersed and mode != tensor.time]
    cells = math.prod(tensor.shape)
    possible = len(tensor.shape) == 3 and len(others) == 1 and cells <= MOST_LISTED
    if settings.subject_effects and not possible:
        raise UserError(
            "subject_effects needs three modes, such as taxon, subject and data.time, and at most "
            f"{MOST_LISTED:,} cells."
        )
    wanted = settings.subject_effects
    if wanted is None:
        wanted = cells <= max(FEW_CELLS, CELLS_A_NON_ZERO * len(tensor.counts))
    return others[0] if possible and wanted else None


def _core_shape(core: Any, tensor: CountTensor) -> tuple[int, ...]:
    if core is None:
        return tuple(min(length, DEFAULT_COMPONENTS) for length in tensor.shape)
    lengths: Any = [core] * len(tensor.shape) if isinstance(core, Integral) else core
    if np.shape(lengths) != (len(tensor.shape),):
        raise UserError(
            f"core is {core!r}; give one number, or one for each of the "
            f"{len(tensor.shape)} modes ({', '.join(tensor.labels)})."
        )
    for mode, length in zip(tensor.labels, lengths, strict=True):
        check_count(f"core along {mode}", length, most=MOST_COMPONENTS)
    return tuple(map(int, lengths))
