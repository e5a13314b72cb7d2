"""What a typed label is taken to mean."""

import numpy as np
import pytest

from convpgds.analysis.prevalence.guesses import LEFT_OVER, Guesses
from convpgds.analysis.prevalence.spelling import respelled


def sure_of(*classes, several=False):
    """A classifier that gives each of its classes to one row."""
    n = len(classes)
    chances, status = np.eye(n, n + 2), np.full(n, "ok")
    return Guesses([*classes, *LEFT_OVER], chances, chances > 0, np.ones(n), status, [], several)


@pytest.mark.parametrize(
    ("classes", "typed", "meant"),
    [
        (["a", "b"], ["A, b", "c, d"], [("a", "b"), ("c, d",)]),
        (["a", "b"], ["c; d", "C;e;", ";"], [("c", "d"), ("c", "e"), (";",)]),
        (["a", "b"], ["1.1", "1.10", "1.10"], [("1.1",), ("1.10",), ("1.10",)]),
        (["007", "7.5"], ["7", "7,5"], [("007",), ("7.5",)]),
        (["1", "01"], ["1", "01"], [("1",), ("01",)]),
        (["Tax; income", "Tax; land"], ["tax; LAND"], [("Tax; land",)]),
    ],
)
def test_labels_are_read_by_the_models_classes(classes, typed, meant):
    model, labels = respelled(sure_of(*classes), [*((cell,) for cell in typed), None, ()])
    assert labels == [*meant, None, ()]
    assert model.classes[:-2] == classes


def test_learned_lists_are_parted_though_no_code_stands_alone():
    model, labels = respelled(sure_of("a; b", "b; c"), [("b; c",)])
    assert (model.classes[:-2], model.several, labels) == (["a", "b", "c"], True, [("b", "c")])
    assert model.chances[:, :-2].tolist() == model.marks[:, :-2].tolist() == [[1, 1, 0], [0, 1, 1]]


@pytest.mark.parametrize("several", [False, True])
def test_learned_spellings_are_joined_under_the_commonest(several):
    model, labels = respelled(sure_of("A", "a", "b", several=several), [("a",), ("a",), ("A",)])
    assert (model.classes[:-2], model.several, labels) == (["a", "b"], several, [("a",)] * 3)
    assert model.chances[:, :-2].tolist() == [[1, 0], [1, 0], [0, 1]]
