"""Bins of time: calendar periods, or runs of years that start at a multiple of their length."""

import re
from typing import NamedTuple

import numpy as np

from convpgds.analysis import dates
from convpgds.errors import UserError

FEWEST_BINS, MOST_BINS, DOCUMENTS_A_BIN = 6, 40, 8  # what `auto` aims at


class Period(NamedTuple):
    name: str
    unit: str  # NumPy's
    length: int
    precision: int  # that a date needs to fall in one bin

    def starts(self, times: np.ndarray) -> np.ndarray:
        """The start of each time's bin. Weeks start on Monday."""
        origin = {"Y": -1970, "D": -3}.get(self.unit, 0)  # NumPy counts from a Thursday in 1970
        counts = times.astype(f"datetime64[{self.unit}]")
        return counts - (counts.astype(np.int64) - origin) % self.length

    def label(self, start: np.datetime64) -> str:
        """Such as 1990-1994, 2024, 2024-Q1, 2024-03, 2024-03-15, 2024-03-15 09:00 or 00:05."""
        if self.unit == "m":
            return "{:02}:{:02}".format(*divmod(int(start.astype(np.int64)), 60))
        if self.unit == "Y":
            year = int(start.astype(np.int64)) + 1970
            return f"{year}-{year + self.length - 1}" if self.length > 1 else str(year)
        if self.name == "quarter":
            return f"{str(start)[:4]}-Q{start.astype(np.int64) % 12 // 3 + 1}"
        return f"{start}:00".replace("T", " ") if self.unit == "h" else str(start)


def _years(n: int) -> Period:
    name = {1: "year", 10: "decade", 100: "century"}.get(n, f"{n} years")
    return Period(name, "Y", n, dates.YEAR if n % 10 else dates.DECADE)


def _minutes(n: int) -> Period:
    return Period("minute" if n == 1 else f"{n} minutes", "m", n, dates.CLOCK)


_IN_A_RECORDING = [*map(_minutes, (1, 2, 5, 10, 30, 60, 120, 300))]
_USUAL = [
    Period("hour", "h", 1, dates.HOUR),
    Period("day", "D", 1, dates.DAY),
    Period("week", "D", 7, dates.WEEK),
    Period("month", "M", 1, dates.MONTH),
    Period("quarter", "M", 3, dates.QUARTER),
    *map(_years, (1, 2, 5, 10, 20, 50, 100)),
]


def named_period(name: str | int) -> Period | None:
    """None for `auto`."""
    text = str(name).strip().lower()
    if match := re.fullmatch(r"([1-9]\d{0,2}) ?(y|years?)?", text):
        return _years(int(match[1]))
    if match := re.fullmatch(r"([1-9]\d{0,2})? ?min(ute)?s?", text):
        return _minutes(int(match[1] or 1))
    known = {"auto": None} | {period.name: period for period in _USUAL if " " not in period.name}
    if text.removesuffix("s") not in known:
        raise UserError(f"period is {name!r}; choose from {', '.join(known)} or a number of years.")
    return known[text.removesuffix("s")]


def choose_period(times: np.ndarray, precisions: np.ndarray) -> Period:
    """The shortest that nine dates in ten are exact enough for, and that fills few enough bins.

    Only bins that hold a document count, so one mistyped year changes nothing.
    """
    most = np.clip(len(times) // DOCUMENTS_A_BIN, FEWEST_BINS, MOST_BINS)
    precision, distinct = np.quantile(precisions, 0.9, method="higher"), np.unique(times)
    possible = [period for period in _USUAL if period.precision >= precision]
    possible = _IN_A_RECORDING if precision == dates.CLOCK else possible
    sizes = {period: len(np.unique(period.starts(distinct))) for period in possible}
    size = next((n for n in sizes.values() if n <= most), None)
    if size is None:
        return possible[-1]
    # Of periods that part the dates alike, up to a year, the longest: 1 January stands for a year.
    alike = [period for period in possible if sizes[period] == size]
    return [alike[0], *(p for p in alike if p.length == 1 and size > 1)][-1]
