"""Labels: their one spelling, those that mark a missing one, and those that seem mistyped."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

from convpgds.io.tables import Notes

# As R, pandas, spreadsheets, databases, SAS and Stata write a missing value. `Na` is sodium.
MISSING_MARKS = frozenset(["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "."])
DASHES = r"\-\u2010-\u2015\u2212"  # in a character class; word processors put them for a minus


def composed(text: str) -> str:
    """Trimmed, and with the two Unicode spellings of an accent made one."""
    return unicodedata.normalize("NFC", text.strip())


def places_of(labels: Iterable[Any], among: Sequence[Any]) -> np.ndarray:
    """Where each label stands, or -1. They are matched as text, so 7 finds "7"."""
    known = {composed(str(label)): place for place, label in enumerate(among)}
    known |= {str(label): place for place, label in enumerate(among)}  # older fits have both
    return np.array([known.get(t, known.get(composed(t), -1)) for t in map(str, labels)], int)


def missing_notice(column: str, mark: str, effect: str) -> str:
    return (
        f"{column!r} has {mark!r}, which marks a missing value, so {effect}. If it is a name, give "
        f"'data.na_is_name=[{column}]'."
    )


def warn_of_look_alikes(column: str, labels: Iterable[Any], notes: Notes) -> None:
    """They are kept apart, since `a` and `A` may be two genes."""
    seen: dict[object, Any] = {}
    twins = []
    for label in dict.fromkeys(labels):
        if (first := seen.setdefault(_likeness(str(label)), label)) is not label:
            twins.append((first, label))
    if twins:
        examples = "; ".join(f"{first!a} and {second!a}" for first, second in twins[:3])
        notes.warn(
            f"{column!r} has labels that look like another ({len(twins)} in all), and are kept "
            f"apart: {examples}. If they are the same, spell them alike."
        )


def _likeness(text: str) -> object:
    """The label without its case, accents, invisible characters, separators and leading zeros."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    text = re.sub("[\u0300-\u036f\u00ad\u200b-\u200f\u2060\ufeff]", "", letters)
    with suppress(InvalidOperation):
        if (number := Decimal(text)).is_finite():
            return number
    text = re.sub(r"(?<![\d.])0+(?=\d)", "", text)
    text = " ".join(text.split()).rstrip(".,;:")
    text = re.sub(rf"[\s_][{DASHES}](?=\d)", " minus", text)  # Day -7 is not Day 7
    return re.sub(rf"(?<=\w)[\s_/{DASHES}]+(?=\w)", " ", text).strip()
