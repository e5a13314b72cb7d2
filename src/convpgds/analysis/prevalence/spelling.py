"""The classes that a coder means by a label: in any spelling, and perhaps several in one cell."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from convpgds.analysis.prevalence.guesses import LEFT_OVER, Guesses, as_marks
from convpgds.text.document import Labels
from convpgds.text.labels import is_number, loosely

_TENTH_CODE = re.compile(r"\d+\.\d*[1-9]0+")  # 1.10 follows 1.9 in a code frame, and is not 1.1


def respelled(model: Guesses, labels: Sequence[Labels]) -> tuple[Guesses, list[Labels]]:
    """Both, with one spelling for each class, and `a; b` as two.

    A classifier that learned from such labels has them as classes, so its own are mended too.
    """
    meant = _meanings(model, Counter(name for own in labels for name in own or ()))
    labels = [
        own and tuple(dict.fromkeys(name for cell in own for name in meant[cell])) for own in labels
    ]
    parts = [meant[name] for name in model.classes]
    if parts == [(name,) for name in model.classes]:
        return model, labels
    classes = [*dict.fromkeys(name for name in chain(*parts) if name not in LEFT_OVER), *LEFT_OVER]
    members = as_marks(parts, classes).astype(np.float32)
    chances, marks = (model.chances @ members).clip(max=1), model.marks @ members > 0
    several = any(len(own) > 1 for own in parts)
    return replace(model, classes=classes, chances=chances, marks=marks, several=several), labels


def _meanings(model: Guesses, used: Counter[str]) -> dict[str, tuple[str, ...]]:
    """Of each class and label. The model's spelling prevails, and then the commonest."""
    classes = set(model.classes)
    is_typed = not model.themes and not model.several
    fixed = {name for name in classes if not is_typed or is_number(name) or name in LEFT_OVER}
    cells = sorted([*model.classes, *used], key=lambda name: (name not in classes, -used[name]))
    names = [*cells, *(part for cell in cells for part in _parts(cell))]
    spellings = {_key(name): name for name in reversed(names)}

    def spelled(name: str) -> str:
        return name if name in fixed else spellings.get(_key(name), name)

    alone = set(map(spelled, cells))

    def meaning(cell: str) -> tuple[str, ...]:
        whole = spelled(cell)
        by_semicolon, by_either = (
            tuple(dict.fromkeys(map(spelled, _parts(own))))
            for own in (cell, cell.replace(",", ";"))
        )
        if whole not in classes and by_either and classes.issuperset(by_either):
            return by_either
        return (whole,) if whole in fixed or alone.isdisjoint(by_semicolon) else by_semicolon

    return {cell: meaning(cell) for cell in cells}


def _parts(cell: str) -> list[str]:
    return [part.strip() for part in cell.split(";") if part.strip()]


def _key(name: str) -> str:
    return name if _TENTH_CODE.fullmatch(name) else loosely(name)
