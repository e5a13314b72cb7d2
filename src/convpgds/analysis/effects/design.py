"""A formula's design matrix, and what is asked of it: the table's rows, and any curves."""

import math
from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import accumulate, product
from typing import NamedTuple

import numpy as np

from convpgds.analysis.effects.formula import Formula, Mention, Term
from convpgds.analysis.effects.variables import MOST_COLUMNS, Comparison, Variable, as_dates
from convpgds.errors import UserError

MOST_LEVELS = 60  # of a category whose levels get rows; one with more is only held fixed
MOST_SHOWN, MOST_CELLS = 200, 100_000_000  # columns that get rows; rows times all columns
MOST_CURVES, POINTS = 8, 41


class Row(NamedTuple):
    """A row of each theme's table."""

    name: str
    term: Term
    comparisons: list[Comparison]  # with weights for every column of the design


class Curve(NamedTuple):
    term: str
    group: str  # a value of what the smooth term is crossed with, or ""
    x: np.ndarray  # [points] numbers or dates
    contrasts: np.ndarray  # [points, columns] the average document's row, had it that x and group


class Design:
    """The first column is the intercept."""

    def __init__(self, formula: Formula, variables: Mapping[Mention, Variable]) -> None:
        self.terms, self._variables = formula.terms, variables
        widths = [math.prod(variables[each].width for each in term) for term in self.terms]
        ends = list(accumulate(widths, initial=1))
        self._places = dict(zip(self.terms, map(slice, ends, ends[1:]), strict=True))
        self._shape = n, width = len(variables[formula.mentions[0]].source.values), ends[-1]
        self._crowded = [each for each in variables if len(variables[each].rows) >= MOST_LEVELS]
        self._shown = [term for term in self.terms if set(term).isdisjoint(self._crowded)]
        n_shown = sum(w for term, w in zip(self.terms, widths, strict=True) if term in self._shown)
        if width > MOST_COLUMNS or n_shown > MOST_SHOWN or n * width > MOST_CELLS:
            raise UserError(
                f"The formula makes {width:,} columns of {n:,} rows, {n_shown:,} of them to "
                f"report. The limits are {MOST_COLUMNS:,} columns, {MOST_SHOWN} to report, and "
                f"{MOST_CELLS:,} cells. Cross fewer categories, or join their rare levels."
            )
        if not self._shown:
            raise UserError(
                f"{self.notes[0]} That leaves nothing to report. To compare many groups, use "
                "`trends` with data.group. If it holds dates, write s(COLUMN)."
            )

    @property
    def notes(self) -> list[str]:
        return [
            f"{each.name} has {self._variables[each].width + 1:,} levels, over {MOST_LEVELS}, so "
            "it is held fixed and gets no rows."
            for each in self._crowded
        ]

    def matrix(self) -> np.ndarray:
        """[n, columns]"""
        return np.hstack([np.ones((self._shape[0], 1)), *map(self._block, self.terms)])

    def rows(self) -> Iterator[Row]:
        for term in self._shown:
            for parts in product(*(self._variables[each].rows.items() for each in term)):
                names, families = zip(*parts, strict=True)
                yield Row(
                    ":".join(names), term, [self._crossed(term, c) for c in product(*families)]
                )

    def curves(self, weights: np.ndarray) -> Iterator[Curve]:
        """For each smooth term, one for each value of what it is crossed with."""
        for smooth in [each for each in self._variables if each.function == "s"]:
            variable, terms = self._variables[smooth], [t for t in self.terms if smooth in t]
            x = np.linspace(variable.source.values.min(), variable.source.values.max(), POINTS)
            shown = as_dates(x) if variable.source.kind == "date" else x
            for group, fixed in self._groups({each for t in terms for each in t} - {smooth}):
                # A row is linear in the smooth term's columns, so their units give all points.
                units = np.vstack([np.zeros(variable.width), np.eye(variable.width)])
                base, *moved = (self._mean(weights, fixed | {smooth: unit}) for unit in units)
                contrasts = base + variable.encode(x) @ (np.array(moved) - base)
                yield Curve(smooth.name, group, shown, contrasts)

    def _groups(self, crossed: set[Mention]) -> list[tuple[str, dict[Mention, np.ndarray]]]:
        """Each curve's name and fixed columns. Where there would be many, one is their average."""
        own = {each: variable for each, variable in self._variables.items() if each in crossed}
        values = [np.unique(variable.source.values) for variable in own.values()]
        if math.prod(map(len, values)) > MOST_CURVES:
            return [("", {})]
        groups = []
        for chosen in product(*values):
            pairs = list(zip(own, chosen, strict=True))
            name = ", ".join(f"{each.column} = {own[each].label(value)}" for each, value in pairs)
            groups.append((name, {each: own[each].encode(np.array([v]))[0] for each, v in pairs}))
        return groups

    def _mean(self, weights: np.ndarray, fixed: Mapping[Mention, np.ndarray]) -> np.ndarray:
        blocks = (np.average(self._block(term, fixed), 0, weights) for term in self.terms)
        return np.hstack([1, *blocks])

    def _block(self, term: Term, fixed: Mapping[Mention, np.ndarray] | None = None) -> np.ndarray:
        """[n, the term's columns] with any `fixed` variable's columns alike in all rows."""
        block = np.ones((self._shape[0], 1))
        for each in term:
            source, encode = self._variables[each][:2]
            own = fixed[each][None] if fixed and each in fixed else encode(source.values)
            block = (block[:, :, None] * own[:, None, :]).reshape(len(block), -1)
        return block

    def _crossed(self, term: Term, parts: tuple[Comparison, ...]) -> Comparison:
        weights = np.zeros(self._shape[1])
        weights[self._places[term]] = reduce(np.kron, (part.weights for part in parts))
        wider = {each for other in self.terms if set(term) < set(other) for each in other}
        places = [v.at_zero for each, v in self._variables.items() if each in wider - set(term)]
        where = f", given that {' and '.join(filter(None, places))}" if any(places) else ""
        *firsts, last = parts
        meaning = " with ".join(part.meaning for part in firsts)
        return Comparison(
            weights,
            (f"how {last.meaning} changes the effect of {meaning}" if firsts else last.meaning)
            + where,
            math.prod(part.step for part in parts),
            " with ".join(part.cause for part in firsts),  # blank, unless it is an interaction
            last.stepped + where,
        )
