"""Dates that are written out. A time is taken as written, with its zone ignored."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from convpgds.analysis.dates.months import name_months
from convpgds.errors import UserError

ORDERS = ("dmy", "mdy", "ymd")
CLOCK, HOUR, DAY, WEEK, MONTH, QUARTER, YEAR, DECADE = range(-1, 7)
"""How exactly a date is given. CLOCK is a time with no day, as in a recording."""

LONGEST = 80  # characters
YEARS_AHEAD = 5  # a later date is far in the future
ADVICE = "Write the dates as 2024-03-15."

_MINUTES = r"((?:^|\D)\d\d?):\d\d(?::\d\d(?:[.,]\d+)?)?"
_CLOCK = re.compile(
    r"(?:^|[,\s]+(?:at )?|(?<=\d)t|(?<=\d{4}):)(\d\d?)"
    r"(?::\d\d[:.,\d]*|(?=\s*[ap]\.?m\b))\s*(?:([ap])\.?\s?m\b\.?)?"
)
_OTHER_CLOCKS = re.compile(r"(?<=\d\d)[t,\s]+(\d\d?)\.\d\d(?:\.\d+)*\b|(?<=\d{8})t(\d\d)\d*")
_YEAR_FIRST = re.compile(
    r"(\d{4})(?:[年년]|[-/.年년]\s?(\d\d?)(?:[月월]|[-/.月월]\s?(\d\d?)[日일.]?)?)?"
)
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)")
_MONTH_FIRST = re.compile(r"(\d\d?)[-/.](\d{4})")
_UNORDERED = re.compile(r"(\d\d?)[-/.]\s?(\d\d?)[-/.]\s?(\d{4}|\d\d)\.?")
_QUARTER = re.compile(r"(\d{4})[-/ ]?q([1-4])|q([1-4])[-/ ]?(\d{4})")
_WEEK = re.compile(r"(\d{4})-?w(\d\d?)")
_DECADE = re.compile(r"(\d{3}0)'?s")
_TWO_YEARS = re.compile(r"(\d{4})[-/](\d\d|\d{4})")
_NAMED = re.compile(r"(?=.*[^\W\d]{2})\D*(\d{4}|\d\d?)(?:\D+(\d{4}|\d\d?))?\D*")
_SHORT_YEAR = re.compile(r"\D+[-/'’]\d\d")  # Excel's Apr-23, where Apr 23 is a day of no year


class Parts(NamedTuple):
    year: str  # as written, so perhaps with no century
    month: int = 1
    day: int = 1
    precision: int = DAY

    def start(self, last_year: int = 2099) -> date | None:
        """A year of two digits lies in the hundred that end with `last_year`."""
        year = int(self.year)
        if len(self.year) == 2:
            year = last_year - (last_year - year) % 100
        try:
            return date(year, self.month, self.day) if len(self.year) > 1 else None
        except ValueError:
            return None


def read_written(
    texts: pd.Series, order: str | None, this_year: int
) -> tuple[np.ndarray, np.ndarray, bool]:
    """[n] starts or NaT, [n] precisions, and whether any year lacked its century."""
    to_the_hour = texts.str.replace(_MINUTES, r"\1:00", regex=True)  # far fewer differ
    codes, distinct = pd.factorize(to_the_hour)
    clocked = [_split_clock(text) for text in distinct]
    rows = Counter[str]()
    for (day, _), count in zip(clocked, np.bincount(codes).tolist(), strict=True):
        rows[day] += count

    found = _parts(rows, order)
    last_year = _last_year({parts.year for parts in found.values()}, this_year)
    days = {day: np.datetime64(parts.start(last_year), "h") for day, parts in found.items()}
    starts = np.array([days.get(day) for day, _ in clocked], "datetime64[h]")
    precisions = np.array([found[day].precision if day in found else HOUR for day, _ in clocked])
    hours = np.array([hour for _, hour in clocked], int)
    timed = (hours >= 0) & (precisions == DAY)
    starts[timed] += hours[timed]
    starts[hours > 24] = np.datetime64("NaT")
    precisions = np.where(timed, HOUR, precisions).astype(int)
    return starts[codes], precisions[codes], any(len(parts.year) == 2 for parts in found.values())


def _split_clock(text: str) -> tuple[str, int]:
    """What is left without the time and its zone; and the hour, or -1."""
    if len(text) > LONGEST:
        return "", -1
    if match := _CLOCK.search(text):
        hour = int(match[1]) % 12 + 12 * (match[2] == "p") if match[2] else int(match[1])
    elif match := _OTHER_CLOCKS.search(text):
        return _split_clock(
            f"{text[: match.start()]} {match[1] or match[2]}:00{text[match.end() :]}"
        )
    else:
        return text, -1
    before, after = text[: match.start()], text[match.end() :]
    if not before:
        return after.lstrip(" ,-·"), hour
    late_year = len(re.findall(r"\d+", before)) == 1 and re.search(r"(?:^| )(\d{4})$", after)
    return f"{before} {late_year[1]}" if late_year else before.rstrip(" -"), hour


def _parts(rows: Counter[str], order: str | None) -> dict[str, Parts]:
    """Of each text that has the form of a date."""
    found = {text: parts for text in rows if (parts := _plain(text))}
    found |= _school_years(rows)
    found |= _in_one_order(_matches(_UNORDERED, rows), rows, order)
    named = _matches(_NAMED, rows.keys() - found.keys())
    return found | _with_names(named, name_months({text: rows[text] for text in named}), order)


def _matches(pattern: re.Pattern[str], texts: Iterable[str]) -> dict[str, re.Match[str]]:
    return {text: match for text in texts if (match := pattern.fullmatch(text))}


def _plain(text: str) -> Parts | None:
    """The forms that mean the same in any column."""
    if match := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        year, month, day = match.groups()
        return Parts(year, int(month or 1), int(day or 1), DAY if day else MONTH if month else YEAR)
    if match := _MONTH_FIRST.fullmatch(text):
        return Parts(match[2], int(match[1]), 1, MONTH)
    if match := _QUARTER.fullmatch(text):
        return Parts(match[1] or match[4], 3 * int(match[2] or match[3]) - 2, 1, QUARTER)
    if match := _DECADE.fullmatch(text):
        return Parts(match[1], precision=DECADE)
    if match := _WEEK.fullmatch(text):
        with suppress(ValueError):
            monday = date.fromisocalendar(int(match[1]), int(match[2]), 1)
            return Parts(f"{monday.year:04}", monday.month, monday.day, WEEK)
    return None


def _school_years(texts: Iterable[str]) -> dict[str, Parts]:
    """Beside 2010-11 and no other month, 2011-12 is the year that starts in 2011."""
    pairs = _matches(_TWO_YEARS, texts)
    if len(pairs) > 1 and all(str(int(m[1]) + 1).endswith(m[2]) for m in pairs.values()):
        return {text: Parts(match[1], precision=YEAR) for text, match in pairs.items()}
    return {}


def _in_one_order(
    matches: dict[str, re.Match[str]], rows: Counter[str], given: str | None
) -> dict[str, Parts]:
    """Three numbers each, in the order `given`, or else the one that reads all that any can."""
    readings: dict[str, dict[str, Parts]] = {order: {} for order in ORDERS}
    for (text, match), order in product(matches.items(), ORDERS):
        year, month, day = (match[order.index(part) + 1] for part in "ymd")
        if (parts := Parts(year, int(month), int(day))).start():
            readings[order][text] = parts
    sizes = {order: sum(rows[text] for text in own) for order, own in readings.items()}
    if given:
        if sizes[best := max(ORDERS, key=sizes.__getitem__)] > sizes[given]:
            text = next(text for text in readings[best] if text not in readings[given])
            raise UserError(
                f"data.time has {text!r}, which date_order={given} cannot read. More rows fit "
                f"date_order={best}."
            )
        return readings[given]

    dates = [text for text in matches if any(text in own for own in readings.values())]
    fitting = [order for order in ORDERS if len(readings[order]) == len(dates)]
    if not fitting:
        one, other = (next(t for t in dates if t not in readings[order]) for order in ORDERS[:2])
        raise UserError(
            f"data.time mixes the order of day and month, as in {one!r} and {other!r}. {ADVICE}"
        )
    for text in dates:
        if len({readings[order][text] for order in fitting}) > 1:
            raise UserError(
                f"data.time has {text!r}, and no row shows which number is the day and which the "
                f"month. Give {' or '.join(f'date_order={order}' for order in fitting)}."
            )
    return readings[fitting[0]]


def _with_names(
    matches: dict[str, re.Match[str]], months: dict[str, int], order: str | None
) -> dict[str, Parts]:
    """A month's name and up to two numbers. 15-Mar-24 has its day first, unless rows deny it."""
    found, short = {}, {}
    for text, month in months.items():
        first, second = matches[text].groups()
        if second is None:
            if len(first) == 4 or _SHORT_YEAR.fullmatch(text):
                found[text] = Parts(first, month, 1, MONTH)
        elif len(first) == 4 or len(second) == 4:
            day, year = sorted([first, second], key=len)
            found[text] = Parts(year, month, int(day))
        else:
            short[text] = Parts(second, month, int(first)), Parts(first, month, int(second))
    day_first, year_first = (sum(bool(two[i].start()) for two in short.values()) for i in (0, 1))
    turned = order == "ymd" or (order is None and year_first > day_first)
    return found | {text: two[turned] for text, two in short.items()}


def _last_year(years: set[str], this_year: int) -> int:
    """The end of the hundred years that two digits stand for.

    Next year, unless that tears apart a run of years, such as 1925 to 1935, that another keeps.
    """

    def span(last_year: int) -> int:
        starts = [start.year for year in years if (start := Parts(year).start(last_year))]
        return max(starts, default=0) - min(starts, default=0)

    if all(len(year) != 2 for year in years):
        return this_year
    closest = min(range(this_year + YEARS_AHEAD, this_year - 200, -1), key=span)
    return closest if 4 * span(closest) < span(this_year + 1) else this_year + 1
