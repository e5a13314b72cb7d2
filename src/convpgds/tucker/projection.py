"""New subjects on a finished fit: their loadings are sampled, and all else stays as it was."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from convpgds.errors import UserError, check_choice
from convpgds.kernels.keys import derive
from convpgds.tucker import kernels
from convpgds.tucker.checkpoint import Fit
from convpgds.tucker.depth import with_depths
from convpgds.tucker.effects import draw_effects, with_effects
from convpgds.tucker.gibbs import factor_exposures
from convpgds.tucker.labels import MISSING_MARKS, places_of
from convpgds.tucker.model import State
from convpgds.tucker.motif import gamma_poisson
from convpgds.tucker.observed import Observed
from convpgds.tucker.posterior import interval, mixtures
from convpgds.tucker.reading import read_unordered
from convpgds.tucker.settings import DataSettings
from convpgds.tucker.tensor import UNKNOWN_GROUP, CountTensor, absent_samples

log = logging.getLogger(__name__)

_MOST_DRAWS, _FIRST_SWEEPS, _SWEEPS_A_DRAW = 50, 200, 15


def _subject_mode(fit: Fit) -> str:
    """The mode that has the groups, or else the only one that is neither counted nor time."""
    tensor = fit.tensor
    others = [mode for mode in tensor.labels if mode not in (tensor.counted_mode(), tensor.time)]
    if tensor.group is None and len(others) != 1:
        raise UserError(
            f"Cannot tell which of {', '.join(tensor.labels)} has the new labels. Fit with "
            "data.group, or name it: HurdleTucker.project(data, mode=...)."
        )
    return tensor.group[1] if tensor.group else others[0]


def project(
    fit: Fit,
    reading: DataSettings,
    data: Any,
    metadata: Any = None,
    mask: Any = None,
    mode: str | None = None,
) -> pd.DataFrame:
    """How each of the new data's labels along `mode` divides among the fit's components."""
    fitted, mode = fit.tensor, mode or _subject_mode(fit)
    check_choice("mode", mode, fitted.labels)
    shared: dict[str, Any] = {"modes": list(fitted.labels), "sample": fitted.sample}
    shared |= {"depth": fitted.depth, "absent_samples": "zero", "group": None}
    named = [name for name, labels in fitted.labels.items() if MISSING_MARKS.intersection(labels)]
    shared["na_is_name"] = list({*reading.na_is_name, *named})
    new = read_unordered(replace(reading, **shared), data, metadata, mask)
    return _placed(fit, _aligned(fitted, new, mode, reading.absent_samples == "zero"), mode)


def _placed(fit: Fit, tensor: CountTensor, mode: str) -> pd.DataFrame:
    place = fit.tensor.places([mode])[0]
    if place == fit.prior.dispersed:
        raise UserError(f"Each {mode} has its own dispersion, so a new one cannot be projected.")
    data = Observed.from_tensor(tensor, whole=fit.prior.subjects is not None)
    draws = fit.matched().draws
    used = np.unique(np.concatenate([d.entries[d.counts > 0, place] for d in draws]))
    draws = draws[:: -(-len(draws) // _MOST_DRAWS)]

    # Loadings pass from draw to draw as parts of their column, whose scale is arbitrary.
    parts = np.full((tensor.shape[place], fit.prior.core[place]), 1 / fit.tensor.shape[place])
    effects = None if fit.prior.subjects is None else np.ones(fit.prior.effect_lengths(data.shape))
    shares = []
    for number, draw in enumerate(draws):
        factors, scales = list(draw.factors), draw.factors[place].sum(axis=0) + 1e-30
        factors[place] = parts * scales
        state = replace(draw, factors=factors, effects=effects)
        for step in range(_SWEEPS_A_DRAW if number else _FIRST_SWEEPS):
            key = derive(fit.settings.seed, "project", number, step)
            state = _sweep(key, fit, state, data, place)
        parts, effects = state.factors[place] / scales, state.effects
        shares.append(mixtures(fit.in_counts(state), place)[:, used])

    summary = interval(np.array(shares), 0.9)
    index = pd.MultiIndex.from_product([tensor.labels[mode], used], names=[mode, "component"])
    table = pd.DataFrame({name: each.ravel() for name, each in summary._asdict().items()}, index)
    if fit.tensor.group and fit.tensor.group[1] == mode:
        known = np.mean([mixtures(fit.in_counts(draw), place)[:, used] for draw in draws], axis=0)
        centres = pd.DataFrame(known).groupby(np.array(fit.tensor.group[2])).mean()
        centres = centres.drop(UNKNOWN_GROUP, errors="ignore")
        distances = np.square(summary.mean[:, None] - centres.to_numpy()).sum(axis=2)
        table["nearest_group"] = centres.index[distances.argmin(axis=1)].repeat(len(used))
    return table.reset_index()


def _sweep(key: int, fit: Fit, state: State, data: Observed, place: int) -> State:
    """Redraw the loadings of one mode, and the subject effects."""
    prior, tree, weighted = fit.prior, state.tree(), state
    if prior.dispersed is not None and state.odds is not None:
        shapes = with_effects(prior, state, data).deepened(tree.rates(data.cells, state.factors))
        data = replace(data, counts=kernels.draw_tables(derive(key, "tables"), data.counts, shapes))
        weighted = state.scaled(prior.dispersed, np.log1p(state.odds))
        if prior.subjects is not None:
            weighted = draw_effects(np.random.default_rng(key), weighted, data, learn_shape=False)
    counts = tree.allocate(derive(key, "allocate"), data.cells, data.counts, state.factors)
    exposures = factor_exposures(weighted, tree, with_effects(prior, weighted, data), place)
    pair = gamma_poisson(prior.factor_shape, prior.factor_rate(fit.tensor.shape[place]))
    factors, always = list(state.factors), np.ones(prior.core[place])
    factors[place] = kernels.draw_loadings(key, pair, always, counts.by_factor[place], exposures)
    return replace(state, factors=factors, effects=weighted.effects)


def _aligned(fitted: CountTensor, new: CountTensor, mode: str, absent_is_zero: bool) -> CountTensor:
    """The new counts under the fit's labels, in every mode but `mode`."""
    labels, places = fitted.labels | {mode: new.labels[mode]}, {}
    for name, known in labels.items():
        places[name] = places_of(new.labels[name], known)
        if len(unknown := np.flatnonzero(places[name] < 0)):
            first = new.labels[name][unknown[0]]
            log.warning(
                "Left out %d labels of %r that the fit lacks, such as %r.",
                len(unknown),
                name,
                first,
            )

    def moved(cells: np.ndarray) -> np.ndarray:
        return np.stack([at[old] for at, old in zip(places.values(), cells.T, strict=True)], axis=1)

    cells, missing = moved(new.cells), moved(new.missing)
    kept, missing = (cells >= 0).all(axis=1), missing[(missing >= 0).all(axis=1)]
    tensor = replace(
        fitted, labels=labels, cells=cells[kept], counts=new.counts[kept], missing=missing
    )
    counted = tensor.cells[:, fitted.places([mode])[0]]
    if len(empty := np.setdiff1d(np.arange(len(labels[mode])), counted)):
        raise UserError(f"{mode} {labels[mode][empty[0]]!r} has no count that the fit can place.")
    if not tensor.sample and tensor.time not in (None, mode):
        tensor = replace(tensor, sample=(mode, str(tensor.time)))
    if tensor.sample and not absent_is_zero:
        tensor = tensor.without(absent_samples(tensor, tensor.cells))
    if new.depths is not None:  # unknown labels land in a last place, which is then cut off
        depths = np.full([length + 1 for length in tensor.sample_shape], np.nan)
        depths[np.ix_(*(places[name] for name in tensor.sample))] = new.depths
        tensor = replace(tensor, depths=depths[*(slice(-1) for _ in tensor.sample)])
    return with_depths(tensor, fitted.depth_unit)
