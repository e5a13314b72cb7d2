"""The user's own columns beside the texts: as text, as numbers, or as survey weights."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from convpgds.analysis.dates import count_rows
from convpgds.errors import UserError

# What R, Excel, Stata, SPSS and databases write for a missing value
MISSING = {"", ".", "na", "n/a", "#n/a", "#null!", "#div/0!", "#value!", "nan", "null", "<na>"}
LARGEST = 1e100  # of a number, so that its square is one too

_NO_NUMBER = {"-", "?", "none"}  # missing among numbers, but possible as a category
_UNITS = r"^([+-]?)[$€£¥] ?| ?[%$€£¥]$"
_GROUPED = r"[+-]?[1-9][0-9]{0,2}(?:%s[0-9]{3})+"
_PLAIN = r"[+-]?(?:[0-9]+%s?[0-9]*|%s[0-9]+)(?:e[+-]?[0-9]+)?"


class Numbers(NamedTuple):
    values: np.ndarray  # [n] NaN where a cell is missing, or is no number
    words: pd.Series  # the cells that are neither numbers nor missing, by their row from 0


def as_text(role: str, values: Any, n: int) -> pd.Series:
    if getattr(values, "ndim", 1) == 2 and values.shape[1] == 1:
        values = pd.DataFrame(values).iloc[:, 0]
    is_flat = pd.api.types.is_list_like(values) and getattr(values, "ndim", 1) == 1
    if not is_flat or len(column := pd.Series(values)) != n:
        raise UserError(f"{role} must hold one value for each of the {n:,} texts.")
    return column.convert_dtypes().astype("string").reset_index(drop=True)


def left_out(reason: str, rows: np.ndarray) -> list[str]:
    return [f"Left out for having {reason}: {count_rows(rows.sum())}."] if rows.any() else []


def read_numbers(role: str, cells: pd.Series) -> Numbers:
    """From `as_text`. The decimal mark is settled once for the column, or refused as ambiguous."""
    places, distinct = pd.factorize(cells.fillna(""))
    texts = pd.Series(distinct, dtype=object).str.strip().str.lower()
    missing = texts.isin(MISSING | _NO_NUMBER).to_numpy()
    texts = texts.str.replace("−", "-").str.replace(_UNITS, r"\1", regex=True)
    texts = texts.str.replace(r"(?<=[0-9])[\s'’](?=[0-9]{3}\b)", "", regex=True)
    by_point, by_comma = _parsed(texts, r"\.", ","), _parsed(texts, ",", r"\.")
    n_point, n_comma = np.isfinite(by_point).sum(), np.isfinite(by_comma).sum()
    twofold = np.isfinite(by_point + by_comma) & texts.str.contains(",").to_numpy(bool)
    if n_point == n_comma and twofold.any():
        raise UserError(
            f"{role} has {distinct[twofold.argmax()][:40]!r}, whose comma may mark decimals or "
            "thousands. Write its numbers with a decimal point, and with no other mark."
        )
    values = by_comma if n_comma > n_point else by_point
    return Numbers(values[places], cells[(np.isnan(values) & ~missing)[places]])


def read_weights(values: Any, n: int) -> tuple[np.ndarray, list[str]]:
    """[n] survey weights with a largest of 1, and notes. None weighs all alike.

    A row to leave out, for a weight that is blank or 0, has 0.
    """
    if values is None:
        return np.ones(n), []
    cells = as_text("data.weight", values, n)
    weights, words = read_numbers("data.weight", cells)
    if len(wrong := cells[(weights < 0) | cells.index.isin(words.index)]):
        raise UserError(
            f"data.weight has {wrong.iloc[0][:40]!r}, and {count_rows(len(wrong))} in all with no "
            "number of 0 or more. Mend them, or blank them to leave those rows out."
        )
    if not (weights > 0).any():
        raise UserError("data.weight has no number above 0. Check the column.")
    notes = left_out("no weight", np.isnan(weights)) + left_out("a weight of 0", weights == 0)
    return np.nan_to_num(weights / np.nanmax(weights)), notes


def _parsed(texts: pd.Series, decimal: str, thousands: str) -> np.ndarray:
    """[n] the numbers under these marks, which are patterns; or NaN."""
    pattern = f"{_PLAIN % (decimal, decimal)}|{_GROUPED % thousands}(?:{decimal}[0-9]*)?"
    plain = texts.str.replace(thousands, "", regex=True).str.replace(decimal, ".", regex=True)
    values = plain.where(texts.str.fullmatch(pattern), "nan").to_numpy().astype(float)
    return np.where(abs(values) < LARGEST, values, np.nan)
