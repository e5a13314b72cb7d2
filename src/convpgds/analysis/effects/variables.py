"""A covariate as columns of a design, and the comparisons that those columns stand for."""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from convpgds.analysis.effects.covariates import YEAR, Covariate, fold_level
from convpgds.errors import UserError

MOST_COLUMNS = 1_000  # of a design
BENDS = 5  # a smooth term's degrees of freedom, unless the formula gives them
FEW_ROWS = 10  # too few for a level that all others are compared with

_DAY = 1 / 365.25
_SPANS = ((10, "10 years"), (1, "a year"), (30 * _DAY, "30 days"), (_DAY, "a day"))
_CONTROLS = ("control", "control group", "placebo", "baseline", "untreated")


class Comparison(NamedTuple):
    weights: np.ndarray  # [the variable's columns]
    meaning: str  # what the estimate is the effect of: "1 more of age"
    step: float  # a finding speaks of this many units
    cause: str  # "10 more of age"
    stepped: str  # "for each 10 more of age"


class Variable(NamedTuple):
    source: Covariate  # of the rows that are used
    encode: Callable[[np.ndarray], np.ndarray]  # values [n] to columns [n, width]
    width: int
    # Each row of the table, by its term. It shows the clearest of its comparisons.
    rows: dict[str, list[Comparison]]
    at_zero: str  # where its columns are 0, which is where what it is crossed with is measured

    def label(self, value: float) -> str:
        return _label(self.source, value)


def to_variable(covariate: Covariate) -> Variable:
    values, name = covariate.values, covariate.mention.column
    if np.ptp(values) <= 1e-12 * abs(values).max():
        raise UserError(
            f"{name} is {_label(covariate, values[0])!r} in all {len(values):,} rows that are "
            "used, so it can explain nothing. Take it out of the formula."
        )
    if covariate.kind == "category":
        return _category(covariate)
    return _smooth(covariate) if covariate.mention.function == "s" else _line(covariate)


def as_dates(years: np.ndarray) -> np.ndarray:
    return np.datetime64(0, "h") + np.round(years * YEAR.astype(int)).astype("timedelta64[h]")


def _between(weights: np.ndarray, column: str, value: str, other: str) -> Comparison:
    cause = f"{column} being {value} and not {other}"
    stepped = f"where {column} is {value} than where it is {other}"
    return Comparison(weights, cause, 1, cause, stepped)


def _slope(unit: str, step: float, cause: str) -> Comparison:
    return Comparison(np.ones(1), unit, step, cause, f"for {cause}")


def _category(covariate: Covariate) -> Variable:
    name, reference = covariate.mention.name, _reference(covariate)
    others, usual = np.setdiff1d(covariate.values, [reference]), _label(covariate, reference)
    if (width := len(others)) > MOST_COLUMNS:
        raise UserError(
            f"{name} has {width + 1:,} different values, and a formula may make "
            f"{MOST_COLUMNS:,} columns. If it names the respondent, give it as data.cluster."
        )
    levels = zip((_label(covariate, value) for value in others), np.eye(width), strict=True)
    rows = {f"{name}[{level}]": [_between(unit, name, level, usual)] for level, unit in levels}
    return Variable(covariate, lambda x: x[:, None] == others, width, rows, f"{name} is {usual}")


def _reference(covariate: Covariate) -> int:
    """The level that the user names; else a control group; else the first, unless it is rare."""
    places, counts = np.unique(covariate.values.astype(int), return_counts=True)
    present = {fold_level(covariate.levels[place]): place for place in places.tolist()}
    if (named := covariate.mention.option) is not None:
        if fold_level(named) not in present:
            levels = ", ".join(repr(covariate.levels[place][:40]) for place in places[:20])
            raise UserError(f"{covariate.mention.name} has no {named!r}; choose from {levels}.")
        return present[fold_level(named)]
    if covariate.is_ordered:
        return places[0]
    usual = places[0] if counts[0] >= FEW_ROWS else places[counts.argmax()]
    return next((present[name] for name in _CONTROLS if name in present), usual)


def _line(covariate: Covariate) -> Variable:
    """A column whose range lacks 0 counts from its median, which only an interaction shows."""
    values, (column, function, _) = covariate.values, covariate.mention
    low, high, is_date = values.min(), values.max(), covariate.kind == "date"
    spans_zero = low <= 0 <= high and not is_date and not function
    origin = 0.0 if spans_zero else np.quantile(values, 0.5, method="lower")
    step = 10.0 ** np.floor(np.log10(high - low))
    if function == "log":
        slope = _slope(f"1 more of log({column})", np.log(2), f"a doubling of {column}")
    elif is_date:
        step, span = next(each for each in _SPANS if each[0] <= max(high - low, _DAY))
        slope = _slope(f"{column} being a year later", step, f"{column} being {span} later")
    elif high - low == 1 and np.isin(values, [low, high]).all():
        origin = low
        slope = _between(np.ones(1), column, _label(covariate, high), _label(covariate, low))
    else:
        slope = _slope(f"1 more of {column}", step, f"{step:,.12g} more of {column}")
    rows, at_zero = {covariate.mention.name: [slope]}, f"{column} is {_label(covariate, origin)}"
    return Variable(covariate, lambda x: x[:, None] - origin, 1, rows, at_zero)


def _smooth(covariate: Covariate) -> Variable:
    """A natural cubic spline, with knots evenly spread over the distinct values."""
    distinct, (column, _, option) = np.unique(covariate.values), covariate.mention
    width = min(int(option or BENDS), len(distinct) - 1)
    knots = distinct[np.linspace(0, len(distinct) - 1, width + 1).round().astype(int)]
    spline = CubicSpline(knots, np.eye(width + 1)[:, 1:], bc_type="natural")
    centre = spline(covariate.values).mean(0)

    def compared(first: float, last: float) -> Comparison:
        labels = _label(covariate, last), _label(covariate, first)
        return _between(spline(last) - spline(first), column, *labels)

    rows = {covariate.mention.name: [compared(*pair) for pair in combinations(knots, 2)]}
    return Variable(covariate, lambda x: spline(x) - centre, width, rows, "")


def _label(covariate: Covariate, value: float) -> str:
    if covariate.kind == "category":
        return covariate.levels[int(value)]
    if covariate.kind == "date":
        return f"{as_dates(np.asarray(value))}:00".replace("T", " ").removesuffix(" 00:00")
    return f"{np.exp(value) if covariate.mention.function == 'log' else value:.10g}"
