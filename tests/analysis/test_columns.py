"""Numbers and weights, as people's files hold them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from convpgds.analysis.columns import as_text, read_numbers, read_weights
from convpgds.cli.analysis_settings import Trends
from convpgds.cli.settings import Explore
from convpgds.config.overrides import load_settings
from convpgds.errors import UserError


def numbers(cells):
    return read_numbers("x", as_text("x", cells, len(cells)))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([" 1.5", "2", "−3", "1E3", ".5"], [1.5, 2, -3, 1000, 0.5]),
        (["1,5", "2", "1,250"], [1.5, 2, 1.25]),
        (["0,875", "1,250"], [0.875, 1.25]),
        (["1,250.5", "1,250"], [1250.5, 1250]),
        (["1.250,5", "1.250"], [1250.5, 1250]),
        (["1.250", "2.125"], [1.25, 2.125]),
        (["1\u00a0250", "1'250'000", "$5", "-$5", "12 %"], [1250, 1250000, 5, -5, 12]),
        (["1", None, "NA", ".", "#N/A", " "], [1, *[np.nan] * 5]),
    ],
)
def test_numbers_are_read_as_they_were_meant(cells, expected):
    values, words = numbers(cells)
    np.testing.assert_array_equal(values, expected)
    assert words.empty


@given(st.lists(st.floats(-1e12, 1e12), min_size=1))
def test_floats_survive_being_text(values):
    np.testing.assert_array_equal(numbers(values).values, values)


def test_words_are_told_from_missing_cells_and_a_doubtful_comma_is_refused():
    assert numbers(["1", "65+", None, "inf", "1e999"]).words.index.tolist() == [1, 3, 4]
    with pytest.raises(UserError, match="'1,250', whose comma"):
        numbers(["950", "1,250"])


def test_blank_and_zero_weights_are_left_out_and_counted():
    weights, notes = read_weights(pd.Series(["2", None, "0", "0,5"], [7, 5, 3, 1]), 4)
    assert weights.tolist() == [1, 0, 0, 0.25]
    assert [note.split(": ")[1] for note in notes] == ["1 row.", "1 row."]


@pytest.mark.parametrize("cells", [[1, -9], [1, "heavy"], [0, None], [1, np.inf], [1], 2])
def test_bad_weights_are_refused(cells):
    with pytest.raises(UserError, match=r"data\.weight"):
        read_weights(cells, 2)


@pytest.mark.parametrize(("kind", "more"), [(Trends, ["ckpt=a.ckpt"]), (Explore, [])])
def test_a_command_that_would_ignore_the_weights_refuses_them(kind, more):
    with pytest.raises(UserError, match=r"data\.weight would have no effect"):
        load_settings(kind, ["data.path=a.csv", "data.weight=w", "out=b.csv", *more])
