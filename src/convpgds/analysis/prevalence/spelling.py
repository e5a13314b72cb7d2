"""The classes that a coder means by a label: in any spelling, and perhaps several in one cell."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from convpgds.analysis.prevalence.guesses import LEFT_OVER, Guesses, as_marks
from convpgds.text.document import Labels
from convpgds.text.doubts import joined_classes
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
    several = model.several or any(len(own) > 1 for own in parts)
    return replace(model, classes=classes, chances=chances, marks=marks, several=several), labels


def _meanings(model: Guesses, used: Counter[str]) -> dict[str, tuple[str, ...]]:
    """Of each class and label. The model's spelling prevails, and then the commonest."""
    classes = set(model.classes)
    fixed = {name for name in classes if model.themes or is_number(name) or name in LEFT_OVER}
    cells = sorted([*model.classes, *used], key=lambda name: (name not in classes, -used[name]))
    names = [*cells, *(part for cell in cells for part in _parts(cell))]
    spellings = {_key(name): name for name in reversed(names)}

    def spelled(name: str) -> str:
        return name if name in fixed else spellings.get(_key(name), name)

    # In a model that shows no sign of lists, a semicolon is part of a class's name.
    unbroken = fixed if joined_classes(model.classes, ";") else classes

    def meaning(cell: str) -> tuple[str, ...]:
        if (whole := spelled(cell)) in unbroken or not _parts(cell):
            return (whole,)
        by_comma = [spelled(part) for part in _parts(cell.replace(",", ";"))]
        is_list = by_comma and whole not in classes and classes.issuperset(by_comma)
        return tuple(dict.fromkeys(by_comma if is_list else map(spelled, _parts(cell))))

    return {cell: meaning(cell) for cell in cells}


def _parts(cell: str) -> list[str]:
    return [part.strip() for part in cell.split(";") if part.strip()]


def _key(name: str) -> str:
    return name if _TENTH_CODE.fullmatch(name) else loosely(name)
