"""Dates as people write them. A time is taken as written, with its zone ignored."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

from convpgds.errors import UserError

ORDERS = ("dmy", "mdy", "ymd")
HOUR, DAY, WEEK, MONTH, QUARTER, YEAR, DECADE = range(7)
"""How exactly a date is given."""

_LONGEST = 80  # characters
_FIRST_SERIAL = 3_000  # a smaller number is a year, and a larger one counts Excel's days
_EXCEL_EPOCH, _UNIX_EPOCH = datetime(1899, 12, 30), datetime(1970, 1, 1)
_BLANKS = {"", "-", "?", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "unknown", "n.d."}

_CLOCK = r"(?:[t,\s]+(?:at )?(?P<hour>\d\d?)[:.]\d\d[:.,\d]*\s*(?P<half>[ap](?=\.?m))?.*)?"
_YEAR_FIRST = re.compile(
    rf"(?P<year>\d{{4}})[-/.年]\s?(?P<month>\d\d?)(?:月|[-/.月]\s?(?P<day>\d\d?)[日.]?{_CLOCK})?"
)
_COMPACT = re.compile(
    r"(?P<year>[12]\d{3})(?P<month>\d\d)(?:(?P<day>\d\d)(?:t?(?P<hour>\d\d)\d{4}z?)?)?"
)
_MONTH_FIRST = re.compile(r"(?P<month>\d\d?)[-/.](?P<year>\d{4})")
_UNORDERED = re.compile(rf"(\d\d?)[-/.]\s?(\d\d?)[-/.]\s?(\d{{4}}|\d\d){_CLOCK}")
_QUARTER = re.compile(r"(\d{4})[-/ ]?q([1-4])|q([1-4])[-/ ]?(\d{4})")
_WEEK = re.compile(r"(\d{4})-?w(\d\d?)")
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e\+?\d\d?)?")


class Date(NamedTuple):
    start: datetime
    precision: int


class Dates(NamedTuple):
    starts: np.ndarray  # datetime64[h] [n]; NaT where there is no date
    precisions: np.ndarray  # [n]
    notes: list[str]  # what the user should know of how they were read


def read_dates(values: pd.Series, order: str | None = None) -> Dates:
    """`order` says how to read 03/04/2024. Without it, the other rows must leave no doubt."""
    codes, written = pd.factorize(values.astype("string").fillna("").str.strip())
    texts = [text.lower() for text in written]
    loose = {text: match for text in texts if (match := _UNORDERED.fullmatch(text))}
    order = order or _find_order(loose)
    dates = [_in_order(loose[text], order) if text in loose else _read(text) for text in texts]

    blank = np.array([text in _BLANKS for text in texts], bool)[codes]
    unread = np.array([date is None for date in dates], bool)[codes] & ~blank
    example = written[codes[unread.argmax()]][:_LONGEST] if unread.any() else ""
    if 2 * unread.sum() > (~blank).sum():
        raise UserError(
            f"data.time has {example!r}, and {unread.sum():,} rows in all that are not dates. "
            "Write them as 2024, 2024-03 or 2024-03-15, or compare the values with data.group."
        )
    notes = [f"Left out for having no date: {count_rows(blank.sum())}."] if blank.any() else []
    if unread.any():
        rows = count_rows(unread.sum())
        notes += [f"Left out for having an unreadable date, such as {example!r}: {rows}."]
    if any(len(match[3]) == 2 for match in loose.values()):
        notes += ["Years of two digits were read as 1969 to 2068."]
    starts = np.array([date and date.start for date in dates], "datetime64[h]")
    precisions = np.array([date.precision if date else HOUR for date in dates], int)
    return Dates(starts[codes], precisions[codes], notes)


def count_rows(n: int) -> str:
    return "1 row" if n == 1 else f"{n:,} rows"


def _find_order(matches: dict[str, re.Match[str]]) -> str:
    """The one order that reads every date that any order can."""
    readings = {text: {o: _in_order(match, o) for o in ORDERS} for text, match in matches.items()}
    readings = {text: own for text, own in readings.items() if any(own.values())}
    fitting = [order for order in ORDERS if all(own[order] for own in readings.values())]
    if not fitting:
        one, other = (next(t for t, own in readings.items() if not own[o]) for o in ORDERS[:2])
        raise UserError(
            f"data.time mixes the order of day and month, as in {one!r} and {other!r}. "
            "Write the dates as 2024-03-15."
        )
    for text, own in readings.items():
        if len({own[order] for order in fitting}) > 1:
            raise UserError(
                f"data.time has {text!r}, and no row shows which number is the day and which the "
                f"month. Give {' or '.join(f'date_order={order}' for order in fitting)}."
            )
    return fitting[0]


def _in_order(match: re.Match[str], order: str) -> Date | None:
    parts = dict(zip(order, match.groups(), strict=False))
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year += 1900 if year >= 69 else 2000
    with suppress(ValueError):
        if len(parts["y"]) > 1:
            return _date(year, parts["m"], parts["d"], match["hour"], match["half"])
    return None


def _date(
    year: int | str,
    month: str,
    day: str | None = None,
    hour: str | None = None,
    half: str | None = None,
) -> Date:
    hours = int(hour or 0) % 12 + 12 * (half == "p") if half else int(hour or 0)
    start = datetime(int(year), int(month), int(day or 1), hours)
    return Date(start, HOUR if hour else DAY if day else MONTH)


def _read(text: str) -> Date | None:
    if text in _BLANKS or len(text) > _LONGEST:
        return None
    text = re.sub(r"^(\d+)\.0$", r"\1", text)  # a column of numbers with a blank is saved so
    with suppress(ValueError, OverflowError):
        for pattern in (_YEAR_FIRST, _COMPACT, _MONTH_FIRST):
            if (match := pattern.fullmatch(text)) and not re.fullmatch(r"\d{4}\.\d+", text):
                return _date(**match.groupdict())
        if _NUMBER.fullmatch(text):
            return _from_number(float(text))
        if match := _QUARTER.fullmatch(text):
            year, quarter = int(match[1] or match[4]), int(match[2] or match[3])
            return Date(datetime(year, 3 * quarter - 2, 1), QUARTER)
        if match := _WEEK.fullmatch(text):
            return Date(datetime.fromisocalendar(int(match[1]), int(match[2]), 1), WEEK)
        if re.fullmatch(r"\d{3}0'?s", text):
            return Date(datetime(int(text[:4]), 1, 1), DECADE)
        return _from_words(text)
    return None


def _from_number(number: float) -> Date | None:
    """A year, a day of Excel's, or seconds or milliseconds since 1970."""
    if 1 <= number < _FIRST_SERIAL:
        return Date(datetime(int(number), 1, 1), YEAR)
    if _FIRST_SERIAL <= number < 100_000:
        return Date(_EXCEL_EPOCH + timedelta(number), HOUR if number % 1 else DAY)
    if 1e8 <= abs(number) < 1e13:
        seconds = number if abs(number) < 1e10 else number / 1000
        return Date(_UNIX_EPOCH + timedelta(seconds=seconds), HOUR)
    return None


def _from_words(text: str) -> Date | None:
    """With an English month's name. Two readings with other defaults show which parts it gives."""
    from dateutil.parser import parse

    if not re.search("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", text):
        return None
    defaults = datetime(2000, 1, 1, 0), datetime(2004, 1, 2, 1)
    one, other = (parse(text.upper(), default=each, ignoretz=True) for each in defaults)
    if one.year != other.year:
        return None
    return Date(one, MONTH if one.day != other.day else DAY if one.hour != other.hour else HOUR)
