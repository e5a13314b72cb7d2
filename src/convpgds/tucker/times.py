"""Where each label of time lies. An order that the labels leave open is asked for."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from convpgds.analysis.dates import read_dates
from convpgds.errors import UserError
from convpgds.tucker.labels import DASHES, places_of

_HOURS = {
    "s sec second": 1 / 3600,
    "min minute": 1 / 60,
    "h hr hour": 1,
    "d day": 24,
    "w wk week": 24 * 7,
    "mo month": 24 * 365.25 / 12,
    "y yr year": 24 * 365.25,
}
_UNITS = {name: hours for names, hours in _HOURS.items() for name in names.split()}
_NUMBER = r"\d+(?:\.\d+|,\d\d?|:\d\d)?|(?<![\w.])\.\d+"
_NUMBERED = re.compile(rf"(\D*?)([-+]?)({_NUMBER})(?:(?:st|nd|rd|th)\b)?(\D*)")
_BACKWARDS = {"before", "pre", "prior", "ago", "minus", "neg", "bc", "bce", "am", "pm"}
_BASELINES = ("baseline", "bl", "0")
_MOST_SHOWN = 30


def time_positions(
    mode: str, labels: Sequence[Any], order: Sequence[Any] | None, date_order: str | None = None
) -> np.ndarray:
    """[labels]: by the user's `order`, or else as numbers, numbered labels or dates.

    >>> time_positions("visit", ["Week 2", "baseline", "36h"], None).tolist()
    [336.0, 0.0, 36.0]
    """
    if order is not None:
        places = places_of(labels, order)
        if (places < 0).any():
            lacking = str(labels[int(places.argmin())])
            raise UserError(f"data.time_order lacks the {mode} {lacking!r}.")
        return places.astype(float)
    texts = pd.Series([re.sub(f"[{DASHES}]", "-", str(label).lower()) for label in labels])
    for positions in _readings(texts, date_order):
        if np.isfinite(positions).all():
            return positions
    shown = ",".join(json.dumps(str(label), ensure_ascii=False) for label in labels[:_MOST_SHOWN])
    listed = f"[{shown}{',...' * (len(labels) > _MOST_SHOWN)}]"
    raise UserError(
        f"The labels of {mode!r} do not show their order in time. List them all from first to "
        f"last. As they came, that is 'data.time_order={listed}'."
    )


def _readings(texts: pd.Series, date_order: str | None) -> Iterator[np.ndarray]:
    """Each way to read the labels, the surest first, with NaN for one that it cannot read."""
    if len(texts) == 1:
        yield np.zeros(1)
    if not texts.str.fullmatch(r"(19|20)\d\d\.(0?[1-9]|1[0-2])").all():  # 2024.9, and then 2024.10
        yield pd.to_numeric(texts, errors="coerce").to_numpy(float)
        yield _numbered(texts)
    exact = pd.to_datetime(texts.str.upper(), errors="coerce", format="ISO8601", utc=True)
    yield (exact - exact.min()).dt.total_seconds().to_numpy(float)
    if texts.str.contains(r"\d").all() and not texts.str.fullmatch(r"[\d.]{1,3}").any():
        yield _dates(texts, date_order)


def _numbered(texts: pd.Series) -> np.ndarray:
    """Labels with one number and the same words, but for units of time. A baseline lies at 0."""
    positions, is_start = np.full(len(texts), np.nan), texts.isin(_BASELINES).to_numpy()
    matches = [_NUMBERED.fullmatch(text) for text in texts[~is_start]]
    if not matches or not all(matches):
        return positions
    # In day-1 and day-7 the hyphen joins. Beside D0 or D7, that of D-7 is a minus.
    joins = all(m and m[2] == "-" and m[1][-1:].isalpha() for m in matches)
    if joins and is_start.any():  # D-7 and D-1 could lie on either side of it
        return positions
    numbers, units, names = [], [], set()
    for before, sign, digits, after in (match.groups() for match in matches if match):
        whole, _, minutes = digits.replace(",", ".").partition(":")
        number = float(whole) + float(minutes or 0) / 60
        numbers.append(-number if sign == "-" and not joins else number)
        words = re.findall(r"[^\W\d_]+", f"{before} {after}")
        hours = [_UNITS.get(word) or _UNITS.get(word.removesuffix("s")) for word in words]
        units.append(tuple(filter(None, hours)))
        marks = re.findall("[-.]", before)  # one that others lack may be a minus: R writes Day..7
        names.add((*marks, *(word for word, unit in zip(words, hours, strict=True) if not unit)))
    values = np.array(numbers)
    if len(set(units)) > 1:
        values *= [each[0] if len(each) == 1 else np.nan for each in units]
    if len(names) == 1 and not _BACKWARDS & {*names.pop()} and is_start.sum() + (0 in values) < 2:
        positions[is_start], positions[~is_start] = 0, values
    return positions


def _dates(texts: pd.Series, order: str | None) -> np.ndarray:
    """In hours. Two in one hour could be in either order."""
    try:
        starts = pd.Series(read_dates(texts, order).starts)
    except UserError as error:
        if "date_order=" in str(error):
            raise UserError(str(error).replace("date_order=", "data.date_order=")) from None
        return np.full(len(texts), np.nan)
    hours = (starts - starts.min()) / pd.Timedelta(hours=1)
    return hours.mask(hours.duplicated()).to_numpy(float)
