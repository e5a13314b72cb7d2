"""A column's dates, with a count of the rows that have none, or a refusal that says why."""

from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from convpgds.analysis.dates.numbers import SECONDS, spell_numbers
from convpgds.analysis.dates.written import ADVICE, CLOCK, LONGEST, YEARS_AHEAD, read_written
from convpgds.errors import UserError

_BLANKS = {"", "-", "?", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "unknown", "n.d."}


class Dates(NamedTuple):
    starts: np.ndarray  # datetime64[h], or [m] for CLOCK, [n]; NaT where there is no date
    precisions: np.ndarray  # [n]
    notes: list[str]  # what the user should know of how they were read


def read_times(values: pd.Series, order: str | None = None) -> Dates:
    """Dates; or, if all are such as 00:12:30, times in a recording, counted from NumPy's zero."""
    written = values.astype("string").fillna("").str.strip()
    if not len(written) or not written.str.fullmatch(r"[0-9]{2}:[0-5][0-9]:[0-5][0-9]").all():
        return read_dates(values, order)
    minutes = [60 * int(text[:2]) + int(text[3:5]) for text in written]
    return Dates(np.array(minutes, "datetime64[m]"), np.full(len(written), CLOCK), [])


def read_dates(values: pd.Series, order: str | None = None) -> Dates:
    """`order` says how to read 03/04/2024. Without it, the other rows must leave no doubt."""
    written = values.astype("string").fillna("").str.strip().reset_index(drop=True)
    texts, this_year = written.str.lower(), date.today().year
    blank = texts.isin(_BLANKS).to_numpy()
    spelled, unit = spell_numbers(texts[~blank])
    starts, precisions = np.full(len(texts), "NaT", "datetime64[h]"), np.zeros(len(texts), int)
    starts[~blank], precisions[~blank], guessed_century = read_written(spelled, order, this_year)

    def example(rows: np.ndarray) -> str:
        return repr(written[rows.argmax()][:LONGEST])

    unread = np.isnat(starts) & ~blank
    if 2 * unread.sum() > (~blank).sum():
        raise UserError(
            f"data.time has {example(unread)}, and {unread.sum():,} rows in all that are not "
            "dates. Write them as 2024, 2024-03 or 2024-03-15, or compare the values with "
            "data.group."
        )
    future = starts >= np.datetime64(str(this_year + YEARS_AHEAD + 1))
    # SAS's seconds look the same as Unix's, ten years on. Only dates yet to come betray them.
    coming = starts > np.datetime64(date.today()) + 2 if unit == SECONDS.name else future
    for rows, when in ((future, "far in the future"), (coming, "yet to come")):
        if _are_many(rows, starts):
            year = starts[rows][0].astype("datetime64[Y]")
            raise UserError(
                f"data.time has {example(rows)}, which{f' as {unit}' if unit else ''} is in the "
                f"year {year}, and {count_rows(rows.sum())} in all {when}. Another calendar or "
                f"unit would do that, such as SAS's seconds since 1960. {ADVICE}"
            )
    starts[future] = np.datetime64("NaT")

    notes = [f"Left out for having no date: {count_rows(blank.sum())}."] if blank.any() else []
    for fault, rows in (("an unreadable date", unread), ("a date far in the future", future)):
        if rows.any():
            count = count_rows(rows.sum())
            notes += [f"Left out for having {fault}, such as {example(rows)}: {count}."]
    choices = {f"Numbers were read as {unit}": unit, "Years have two digits": guessed_century}
    if len(days := starts[~np.isnat(starts)].astype("datetime64[D]")):
        span = f"the dates run from {days.min()} to {days.max()}"
        notes += [f"{choice}; {span}." for choice, made in choices.items() if made]
        notes += ["If SAS wrote them, they are ten years earlier."] * (unit == SECONDS.name)
    return Dates(starts, precisions, notes)


def count_rows(n: int) -> str:
    return "1 row" if n == 1 else f"{n:,} rows"


def _are_many(rows: np.ndarray, starts: np.ndarray) -> bool:
    """More than slips of the hand, or one placeholder such as 9999-12-31, would explain."""
    dated = starts[~np.isnat(starts)]
    if 2 * rows.sum() > len(dated):
        return True
    return bool(rows.any()) and len(np.unique(starts[rows])) > max(1, len(np.unique(dated)) / 10)
