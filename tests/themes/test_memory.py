import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from convpgds.fitted.memory import Memory


@given(
    st.lists(st.lists(st.integers(0, 20), max_size=12), max_size=4), st.sampled_from([0, 5, 999])
)
def test_recalled_rows_are_those_that_inference_gives(requests, most):
    memory, inferred = Memory(range(21), None, None, most), []

    def infer(_, rows):
        inferred.extend(set(rows.tolist()))
        return (block[:, None] * [1.0, 2.0] for block in np.array_split(rows, 3))

    for rows in (np.array(each, int) for each in requests):
        tokens = np.full((len(rows), 2), np.nan)
        for places, values in memory.recall(rows, infer):
            tokens[places] = values
        np.testing.assert_array_equal(tokens, rows[:, None] * [1, 2])
    assert most < 999 or len(inferred) == len(set(inferred))
