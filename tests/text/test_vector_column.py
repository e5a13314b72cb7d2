import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from convpgds.errors import UserError
from convpgds.text.vector_column import VectorReader, parse_vector

FORMS = [
    list,
    tuple,
    np.asarray,
    str,
    repr,
    lambda vector: repr(vector[None]),
    lambda vector: str(list(vector)),
    lambda vector: json.dumps(vector.tolist()),
    lambda vector: str(tuple(vector.tolist())),
    lambda vector: "{" + ",".join(map(str, vector)) + "}",
    lambda vector: " ".join(map(str, vector)),
    lambda vector: ";".join(map(str, vector)).replace(".", ","),
]


@given(st.integers(2, 60), st.integers(-20, 20), st.sampled_from(["f4", "f8"]))
def test_every_form_gives_the_same_unit_vector(size, power, dtype):
    direction = np.random.default_rng(size).normal(size=size)
    vector = (direction * 10.0**power).astype(dtype)
    for read in (parse_vector(form(vector)) for form in FORMS):
        np.testing.assert_allclose(read, direction / np.linalg.norm(direction), atol=1e-4)


def test_zeros_stay_and_huge_numbers_do_not_overflow():
    assert parse_vector("[0, 0]").tolist() == [0, 0]
    np.testing.assert_allclose(parse_vector([3e300, 4e300]), [0.6, 0.8])


@pytest.mark.parametrize(
    ("cell", "fault"),
    [
        *((cell, "has no vector") for cell in (None, "", " ", "[]", [])),
        ([1, 2], "has 2 numbers, and earlier rows have 3"),
        *((cell, "missing or infinite") for cell in ([1, None, 3], "[1. nan 3.]", "1,1e999,3")),
        *((cell, "no list of numbers") for cell in ("a b c", 3, "0,1 0,2 0,3", "1,,3", {"a": 1})),
        ([True, False, True], "no list of numbers"),
        ([[1, 2], [3, 4], [5, 6]], "no list of numbers"),
        (str(np.ones((3, 3))), "no list of numbers"),
        (str(np.ones(1536)), "shortened"),
        ("[0.1, 0.2, 0.", "cut off"),
    ],
)
def test_a_faulty_cell_is_named_by_its_row(cell, fault):
    with pytest.raises(UserError, match=f"Row 2: data.vectors=ada .*{fault}"):
        VectorReader("ada", size=3).read(cell, "Row 2")
