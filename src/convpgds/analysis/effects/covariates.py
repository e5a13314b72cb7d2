"""What a column of a formula holds: numbers, dates or categories, and which rows lack one."""

import unicodedata
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from convpgds.analysis.columns import MISSING, as_text, left_out, read_numbers
from convpgds.analysis.dates import count_rows, read_dates
from convpgds.analysis.effects.formula import Formula, Mention
from convpgds.errors import UserError
from convpgds.io.tables.rows import fold_name

YEAR = np.timedelta64(8766, "h")  # the unit of a date
MOST_CODES = 11  # distinct numbers that, beside words, are still a scale's categories

_DATE = r"\d{4}[-/.年]\d\d?\b|\d\d?[-/.]\d\d?[-/.]\d\d|\d\d?-[^\W\d]{3}-\d\d"
_DATE += r"|(\d\d?\.? [^\W\d]{3,}\.?|[^\W\d]{3,}\.? \d\d?,) \d{4}"
_DIGITS_OF_A_DATE = r"(19|20)\d\d(\.(0[1-9]|1[0-2]?)|(0[1-9]|1[0-2])([0-3]\d(\d{4}|\d{6})?)?)"


class Covariate(NamedTuple):
    mention: Mention
    kind: Literal["number", "date", "category"]
    values: np.ndarray  # [n] numbers, years since 1970 or places in `levels`; NaN if missing
    levels: list[str]  # in order
    notes: list[str]
    is_ordered: bool = False  # by the user, whose first level is then the one to compare with


def read_covariate(mention: Mention, data: pd.DataFrame, date_order: str | None) -> Covariate:
    column, name = column_of(data, mention.column), mention.column
    cells = as_text(name, column, len(data)).fillna("").str.strip()
    given = isinstance(column.dtype, pd.CategoricalDtype)
    if mention.function == "C" or (given and not mention.function):
        order = as_text(name, column.cat.categories, len(column.cat.categories)) if given else []
        return _categories(mention, cells, list(order))

    values, words = read_numbers(name, cells)
    known, written = ~np.isnan(values), cells[~cells.str.lower().isin(MISSING)].drop_duplicates()
    if len(words) > known.sum():
        is_date = mention.function == "s" or written.str.match(_DATE).mean() > 0.5
    else:
        is_date = len(written) > 2 and written.str.fullmatch(_DIGITS_OF_A_DATE).all()
    if is_date and mention.function != "log":
        return _dates(mention, cells, date_order)
    if len(words):
        fact = f"{name} has {words.iloc[0][:40]!r}, and {count_rows(len(words))} in all with text"
        is_scale = len(words) > known.sum() or len(np.unique(values[known])) <= MOST_CODES
        if mention.function or not is_scale:
            raise UserError(
                f"{fact} in place of a number. Mend them, or blank them to leave those rows out. "
                f"C({name}) makes each value a category."
            )
        found = _categories(mention, cells, [])
        note = f"{fact} beside its numbers, so each of its values is a category."
        return found._replace(notes=found.notes + [note] * bool(known.sum() >= len(words)))
    if mention.function == "log":
        if (low := values <= 0).any():
            raise UserError(f"log({name}) needs numbers above 0, and it has {cells[low].iloc[0]}.")
        values = np.log(values)
    return Covariate(mention, "number", values, [], _lacking(name, cells, ~known))


def read_clusters(values: object, n: int) -> tuple[np.ndarray, list[str]]:
    """[n] each row's cluster, or -1 for none; and notes. With no `values` each row is its own."""
    if values is None:
        return np.arange(n), []
    cells = as_text("data.cluster", values, n).fillna("").str.strip()
    missing = cells.str.lower().isin(MISSING).to_numpy()
    return pd.factorize(cells.mask(missing))[0], _lacking("cluster", cells, missing)


def as_table(data: Any, formula: Formula) -> pd.DataFrame:
    """From what a caller in Python gives. It must have the formula's columns."""
    try:
        table = pd.DataFrame(data)
    except (ValueError, TypeError):
        raise UserError("data must be a DataFrame, or a dict of columns of one length.") from None
    for name in formula.columns:
        column_of(table, name)
    return table


def column_of(data: pd.DataFrame, name: str) -> pd.Series:
    """Names match as in a file's header: in any case and spacing, unless one is exact."""
    alike = [i for i, each in enumerate(data.columns) if fold_name(each) == fold_name(name)]
    found = [i for i in alike if data.columns[i] == name] or alike
    if len(found) > 1:
        raise UserError(f"data has {len(found)} columns named {name!r}. Rename all but one.")
    if not found:
        names = ", ".join(repr(str(each)[:40]) for each in data.columns[:30])
        raise UserError(f"data has no column {name!r}. Its columns are {names}.")
    return data.iloc[:, found[0]]


def fold_level(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def _dates(mention: Mention, cells: pd.Series, order: str | None) -> Covariate:
    try:
        starts, _, notes = read_dates(cells, order)
    except UserError as error:
        own = str(error).replace("data.time", mention.column)
        raise UserError(own.replace("data.group", f"C({mention.column})")) from None
    years = (starts - np.datetime64(0, "h")) / YEAR
    return Covariate(mention, "date", years, [], [f"{mention.column}: {note}" for note in notes])


def _categories(mention: Mention, cells: pd.Series, order: list[str]) -> Covariate:
    """Spellings that differ in case or spacing are one level, named by the commonest."""
    missing = cells.str.lower().isin(MISSING).to_numpy()
    if "NA" in order or cells[~missing].str.fullmatch("[A-Z]{2}").all():  # as North America is
        missing = missing & cells.ne("NA").to_numpy(bool)
    spellings = (
        cells[~missing].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    )
    names = {fold_level(text): text for text in spellings.index[::-1]}
    numbers = dict(zip(names, pd.to_numeric(list(names), errors="coerce").tolist(), strict=True))
    ranks = {fold_level(text): rank for rank, text in enumerate(order)}
    keys = sorted(names, key=lambda k: (ranks.get(k, 0), np.nan_to_num(numbers[k], nan=np.inf), k))
    places = {key: place for place, key in enumerate(keys)}
    values = cells.map({text: places[fold_level(text)] for text in spellings.index})
    notes = _lacking(mention.column, cells, missing)
    if others := [text for text in spellings.index if names[fold_level(text)] != text]:
        usual = names[fold_level(others[0])]
        notes += [f"In {mention.column}, spellings such as {others[0]!r} and {usual!r} are one."]
    levels = [names[key] for key in keys]
    return Covariate(mention, "category", values.to_numpy(float), levels, notes, bool(order))


def _lacking(name: str, cells: pd.Series, missing: np.ndarray) -> list[str]:
    marks = cells[missing & cells.ne("").to_numpy(bool)]
    mark = f", or a mark such as {marks.iloc[0]!r}" if len(marks) else ""
    return left_out(f"no {name}{mark}", missing)
