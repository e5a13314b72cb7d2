"""Labels that seem mistyped."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

from convpgds.tables import Notes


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
            f"{column!r} has {len(twins)} labels that look like another, and are kept apart: "
            f"{examples}. If they are the same, spell them alike."
        )


def warn_of_stray_times(column: str, labels: Sequence[Any], notes: Notes) -> None:
    """One `n/a` among numbered days would leave them all in the order in which they came."""
    strays = [label for label in labels if not isinstance(_likeness(str(label)), Decimal)]
    if 0 < len(strays) < len(labels) / 2:
        notes.warn(
            f"{column!r} is mostly numbers, but has {strays[0]!r}, so its labels are taken in the "
            "order in which they came. Write every time as a number."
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
    return re.sub(r"(?<=\w)[\s_/\-\u2010-\u2015]+(?=\w)", " ", text).strip()
