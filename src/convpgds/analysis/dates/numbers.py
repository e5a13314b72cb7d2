"""Dates that are bare numbers. The bulk of a column settles what all of them count."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from convpgds.analysis.dates.written import ADVICE
from convpgds.errors import UserError

_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:e\+?[0-9][0-9]?)?"
_MONTH, _DAY = r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_TIME = r"(?:[01]\d|2[0-3])(?:[0-5]\d(?:[0-5]\d(?:\d{3})?)?)?"
_COMPACT = rf"(?:[12]\d{{3}}{_MONTH}{_DAY}?|(?:19|20)\d\d{_MONTH}{_DAY}{_TIME})"
_PAST_YEARS = 3_000  # no year is so large
_PLACEHOLDER = 100  # a smaller number, such as 0, -9 or 99, is how surveys say "missing"
_HOUR, _YEAR = 3_600, 31_557_600  # seconds


class Unit(NamedTuple):
    name: str
    origin: str
    an_hour: float


EXCEL = Unit("Excel's days", "1899-12-30", 1 / 24)
SPSS = Unit("SPSS's seconds since 1582", "1582-10-14", _HOUR)
SECONDS, MILLISECONDS, MICROSECONDS, NANOSECONDS = (
    Unit(f"{prefix}seconds since 1970", "1970-01-01", _HOUR * 1000**power)
    for power, prefix in enumerate(["", "milli", "micro", "nano"])
)


def spell_numbers(texts: pd.Series) -> tuple[pd.Series, str | None]:
    """`texts` with each number as an ISO date, or blank if it is none; and any unit's name."""
    numeric = texts.str.fullmatch(_NUMBER).to_numpy(bool)
    if not numeric.any():
        return texts, None
    digits = texts[numeric].str.replace(r"\.0+$", "", regex=True)  # numbers beside a blank have it
    spelled, mostly = texts.copy(), numeric.mean() > 0.5
    try:
        spelled[numeric], unit = _spell(digits, mostly)
    except UserError:
        if mostly:
            raise
        spelled[numeric], unit = "", None  # strays among written dates
    return spelled, unit and unit.name


def _spell(digits: pd.Series, alone: bool) -> tuple[np.ndarray, Unit | None]:
    numbers = digits.astype(float).to_numpy()
    years = (numbers >= 1) & (numbers < _PAST_YEARS)
    compact = digits.str.fullmatch(_COMPACT).to_numpy(bool)
    if 2 * (years | compact).sum() > (numbers > 0).sum():
        if not alone or 2 * (numbers >= _PLACEHOLDER).sum() > len(numbers):  # else waves 1, 2, 3
            years &= numbers >= _PLACEHOLDER
        spelled = np.full(len(numbers), "", object)
        spelled[compact] = _each(digits[compact].str[:10], _compact)
        spelled[years] = _years(digits[years], numbers[years])
        return spelled, None
    if unit := _find_unit(numbers):
        return _counted(numbers, unit), unit
    return np.full(len(numbers), ""), None


def _each(texts: pd.Series, spell: Callable[[str], str]) -> np.ndarray:
    return texts.map({text: spell(text) for text in texts.unique()}).to_numpy(object)


def _compact(digits: str) -> str:
    day = "-".join(filter(None, [digits[:4], digits[4:6], digits[6:8]]))
    return f"{day} {digits[8:]}:00" if digits[8:] else day


def _years(digits: pd.Series, numbers: np.ndarray) -> np.ndarray:
    """2023.04 is April where the column's fractions are months, and else a part of 2023."""
    years = np.char.mod("%04d", numbers).astype(object)
    fractions = digits.str.replace(r"^[^.]*\.?", "", regex=True)
    monthly = fractions.str.fullmatch(r"(?:0?[1-9]|1[0-2])").to_numpy(bool)
    seen = set(fractions[monthly])
    padded = any(fraction.startswith("0") for fraction in seen)
    if monthly.sum() <= 0.9 * fractions.ne("").sum() or (len(seen) < 2 and not padded):
        return years
    if "10" not in seen and seen & set("123456789"):  # saved as numbers, 2023.10 is 2023.1
        if seen & set("23456789") or not (padded or seen & {"11", "12"}):
            raise UserError(
                f"data.time has {digits[monthly].iloc[0]!r}, which is ambiguous: its fraction may "
                "be a month, a quarter or a part of the year. Write 2024-03, 2024-Q1 or 2024."
            )
        fractions = fractions.replace("1", "10")
    return np.where(
        fractions.eq("").to_numpy(bool), years, years + "-" + fractions.to_numpy(object)
    )


def _find_unit(numbers: np.ndarray) -> Unit | None:
    """Each unit has its own orders of magnitude, but for milliseconds near 1970."""
    sizes = np.abs(numbers[np.abs(numbers) >= _PLACEHOLDER])
    if not len(sizes):
        return None
    low, high = np.quantile(sizes, 0.1, method="lower"), np.quantile(sizes, 0.9, method="higher")
    step = MILLISECONDS.an_hour * (24 if sizes.min() == sizes.max() else 1)
    if high < 1e14 and not (sizes % step).any():  # as seconds, all would be 1,000 hours apart
        return MILLISECONDS
    if high < 1e5:
        if _PAST_YEARS <= high < 25_569:  # 1970, to Excel
            raise UserError(
                f"data.time has numbers such as {high:g}, which may count days from 1900 as Excel "
                f"does, from 1960 as Stata and SAS do, or from 1970 as R does. {ADVICE}"
            )
        return EXCEL
    if high < 1e10:
        return SECONDS if high >= 1e8 else None
    if low >= 1e10 and high < 1.5e10:  # 1900 to 2058, or seven weeks of 1970's milliseconds
        return SPSS
    if high < 1e14:
        _refuse_seconds_among(numbers)
        return MILLISECONDS
    if np.quantile(sizes, 0.5, method="lower") < 1e14:  # a few huge numbers settle nothing
        return None
    return MICROSECONDS if high < 1e17 else NANOSECONDS


def _refuse_seconds_among(milliseconds: np.ndarray) -> None:
    """They would be a burst in January 1970, long before the rest, that as seconds joins them."""
    rest = milliseconds[np.abs(milliseconds) >= 1e10] / 1000
    joining = (milliseconds > rest.min() - _YEAR) & (milliseconds < rest.max() + _YEAR)
    if rest.min() > 10 * _YEAR and (milliseconds[joining] % MILLISECONDS.an_hour).any():
        raise UserError(
            f"data.time mixes seconds and milliseconds since 1970, as in "
            f"{milliseconds[joining][0]:.0f} and {1000 * rest[0]:.0f}. {ADVICE}"
        )


def _counted(numbers: np.ndarray, unit: Unit) -> np.ndarray:
    hours = np.floor(numbers / unit.an_hour + 1e-6)  # Excel's 0.333333333 of a day is 08:00
    real = np.abs(numbers) >= _PLACEHOLDER
    if unit is EXCEL:
        valid = numbers >= _PAST_YEARS
    else:  # 0 is a date only beside others of its year
        valid = real | (np.abs(hours[real]) < _YEAR / _HOUR).any()
    valid &= np.abs(hours) < 1e8
    distinct, places = np.unique(np.where(valid, hours, 0).astype(np.int64), return_inverse=True)
    times = np.datetime64(unit.origin, "h") + distinct
    whole_days = unit is EXCEL and not (numbers % 1).any()
    spelled = np.char.lower(np.datetime_as_string(times, "D" if whole_days else "m"))
    return np.where(valid, spelled.astype(object)[places], "")
