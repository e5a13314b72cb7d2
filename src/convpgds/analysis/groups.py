"""A column of groups to compare. Several columns, or a measurement, are a job for `effects`."""

from typing import Any

import numpy as np
import pandas as pd

from convpgds.analysis.columns import MISSING, as_text
from convpgds.errors import UserError
from convpgds.text.settings import SEVERAL_GROUPS

MANY_NUMBERS, MOST_FRACTIONS = 12, 50  # distinct values, of which a scale or versions have fewer

_TO_EFFECTS = "`effects` gives its slope with formula=COLUMN, or its curve with 'formula=s(COLUMN)'"


def check_groups(groups: Any, n: int) -> list[str]:
    """Refuses what cannot be groups, and gives a note on what may not be."""
    if _are_several(groups, n):
        raise UserError(SEVERAL_GROUPS)
    cells = as_text("group", groups, n).fillna("").str.strip().astype(str)
    values = cells[~cells.str.lower().isin(MISSING)].drop_duplicates()
    if len(values) < 3 or not values.str.fullmatch(r"-?\d*[.,]?\d+([eE][+-]?\d+)?").all():
        return []
    decimals = values.str.extract(r"[.,](\d*[1-9])", expand=False).str.len().fillna(0)
    if decimals.max() > 2 or (decimals.any() and len(values) > MOST_FRACTIONS):
        raise UserError(
            f"The column of groups holds measurements, such as {values[decimals.idxmax()][:40]}, "
            f"and no groups. {_TO_EFFECTS}. To compare ranges of it, put their names in a column."
        )
    note = f"Each of {len(values):,} numbers is a group. If they measure something, {_TO_EFFECTS}."
    return [note] * (len(values) > MANY_NUMBERS)


def _are_several(groups: Any, n: int) -> bool:
    """As a table, or as a list of columns."""
    if isinstance(groups, pd.DataFrame | np.ndarray):
        return groups.ndim == 2 and groups.shape[1] > 1
    if isinstance(groups, dict) and len(groups) != n:
        groups = list(groups.values())
    is_short = isinstance(groups, list | tuple) and 1 < len(groups) < n
    return is_short and all(pd.api.types.is_list_like(each) and len(each) == n for each in groups)
