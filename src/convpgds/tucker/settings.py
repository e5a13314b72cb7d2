"""From a user's settings to a fit that is ready to run. Every setting is checked here, once."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from convpgds.errors import UserError, check_choice, check_count, check_positive
from convpgds.kernels.keys import derive
from convpgds.tucker.chain import Chain
from convpgds.tucker.checkpoint import Fit
from convpgds.tucker.gibbs import SAMPLERS
from convpgds.tucker.model import Prior
from convpgds.tucker.tensor import MOST_LISTED, CountTensor, hold_out
from convpgds.tucker.warmup import initial_state

DEFAULT_COMPONENTS, MOST_COMPONENTS = 20, 100_000
MOST_ENTRIES = {"motif": 1e300, "naive": 1e8, "dense": 1e6}
MOST_KEPT = 500_000_000  # numbers in all kept draws: 4 GB


def start_fit(tensor: CountTensor, settings: dict[str, Any]) -> Fit:
    _check(settings)
    core, seed = _core_shape(settings["core"], tensor), settings["seed"]
    settings = settings | {"core": core}
    check_size(settings, tensor.shape)
    heldout = settings["heldout"], settings["heldout_unit"], settings["heldout_max_cells"]
    training, cells, counts = hold_out(derive(seed, "heldout"), tensor, *heldout)
    if not len(training.counts):
        raise UserError("There is nothing to fit: every count is zero, missing or held out.")

    size, total = math.prod(map(float, core)), float(training.counts.sum())
    dense = settings["sampler"] == "dense"
    active = size if dense else min(settings["expected_active"], size / 2)
    prior = Prior(
        core,
        core_shape=settings["core_shape"],
        core_rate=settings["core_shape"] * active / total,  # so the prior expects the total seen
        factor_shape=settings["factor_shape"],
        expected_active=active,
        hurdle_factors=settings["hurdle_factors"],
    )
    keys = [derive(seed, "chain", chain) for chain in range(settings["chains"])]
    chains = [Chain(key, initial_state(key, prior, tensor.shape, total, dense)) for key in keys]
    return Fit(settings, training, cells, counts, prior, chains)


def check_size(settings: dict[str, Any], shape: tuple[int, ...]) -> None:
    """Refuse, before the first sweep, a run that could not finish."""
    check_count("sweeps", settings["sweeps"])
    core, sampler = settings["core"], settings["sampler"]
    size = math.prod(map(float, core))
    if size > MOST_ENTRIES[sampler]:
        raise UserError(
            f"The core has {size:.3g} entries, and sampler={sampler} allows "
            f"{MOST_ENTRIES[sampler]:.0e}."
        )
    a_draw = np.dot(shape, core) + (2 * size if sampler == "dense" else 0)
    kept = a_draw * settings["chains"] * math.ceil(settings["sweeps"] / settings["thin"])
    if kept > MOST_KEPT:
        raise UserError(
            f"The kept draws would hold {kept:,.0f} numbers; the limit is {MOST_KEPT:,}. "
            "Raise thin, or lower sweeps, chains or core."
        )


def _check(settings: dict[str, Any]) -> None:
    check_choice("sampler", settings["sampler"], SAMPLERS)
    check_choice("heldout_unit", settings["heldout_unit"], ("cells", "samples"))
    check_choice("hurdle_factors", settings["hurdle_factors"], (True, False))
    for name in ("core_shape", "factor_shape", "expected_active"):
        check_positive(name, settings[name])
    for name in ("warmup", "seed"):
        check_count(name, settings[name], least=0)
    check_count("thin", settings["thin"])
    check_count("chains", settings["chains"], most=1000)
    check_count("heldout_max_cells", settings["heldout_max_cells"], most=MOST_LISTED)
    check_positive("heldout", settings["heldout"], or_zero=True)
    if settings["heldout"] >= 1:
        raise UserError(f"heldout is {settings['heldout']}; give a share below 1, such as 0.1.")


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
