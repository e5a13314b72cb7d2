import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from convpgds import UserError
from convpgds.tucker.model import all_indices
from convpgds.tucker.reading import read_tensor
from convpgds.tucker.tensor import CountTensor, hold_out

CLEAN = "taxon,day,count,kind\nb,10,3,x\n007,10,,y\nb,2,0,x\nNA,2,5,y\n"
NAMED = {"na_is_name": "taxon"}
EXPECTED = [[3, 0], [np.nan, 0], [0, 5]]


def read(tmp_path, text, name="counts.csv", **options):
    (tmp_path / name).write_bytes(text.encode())
    return read_tensor(tmp_path / name, **{"modes": ["taxon", "day"], **NAMED, **options})


def dense(tensor):
    counts = np.zeros(tensor.shape)
    counts[*tensor.cells.T] = tensor.counts
    counts[*tensor.cells_of(tensor.missing).T] = np.nan
    return counts


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n") + ",,,\r\n",
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", " , ").replace("count", "Count"),
        CLEAN.replace(",,", ",NA,").replace(",3,", ",3.0,").replace(",5,", ",5e0,"),
    ],
)
def test_absent_is_zero_blank_is_missing_and_labels_are_kept(tmp_path, text):
    tensor = read(tmp_path, text, group="kind")
    assert tensor.labels == {"taxon": ["b", "007", "NA"], "day": ["10", "2"]}
    np.testing.assert_array_equal(dense(tensor), EXPECTED)
    assert (tensor.time, tensor.group) == ("day", ("kind", "taxon", ["x", "y", "y"]))


def test_every_source_gives_the_same_tensor(tmp_path):
    frame = pd.DataFrame({"a": [0, 1, 2], "b": [0, 0, 1], "count": [3, None, 5]})
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    np.save(tmp_path / "t.npy", EXPECTED)
    (tmp_path / "t.tns.gz").write_bytes(gzip.compress(b"# note\n1 1 3.0\n\n2\t1 nan\r\n3 2 5\n"))
    masked = np.ma.masked_less(np.nan_to_num(EXPECTED, nan=-7), 0)
    for source in (frame, frame.convert_dtypes(), masked, *tmp_path.iterdir()):
        np.testing.assert_array_equal(dense(read_tensor(source, modes=["a", "b"])), EXPECTED)
    np.testing.assert_array_equal(dense(read_tensor(masked.data, mask=~masked.mask)), EXPECTED)


def test_categories_set_the_order_and_dates_become_text():
    size = pd.Categorical(["large", "small"], ["small", "medium", "large"])
    frame = pd.DataFrame({"size": size, "date": pd.to_datetime(["2020-02-01", "2020-01-01"])})
    labels = read_tensor(frame, modes=["size", "date"], count=None).labels
    assert labels == {"size": ["small", "medium", "large"], "date": ["2020-02-01", "2020-01-01"]}


def test_repeated_rows_are_summed_with_a_notice(tmp_path, caplog):
    assert dense(read(tmp_path, CLEAN + "b,10,4,x\n"))[0, 0] == 7
    assert "Summed 1 rows" in caplog.text
    assert "row 6" in caplog.text
    assert dense(read(tmp_path, CLEAN + "b,10,4,x\n", count=None))[0, 0] == 2


def test_absent_samples_can_be_missing(tmp_path):
    text = "taxon,who,day,count\na,p,1,3\nb,p,2,0\nb,q,1,4\n"
    options = {"modes": ["taxon", "who", "day"], "sample": ["who", "day"]}
    assert not np.isnan(dense(read(tmp_path, text, **options))).any()
    counts = dense(read(tmp_path, text, **options, absent_samples="missing"))
    assert np.argwhere(np.isnan(counts)).tolist() == [[0, 1, 1], [1, 1, 1]]


def test_groups_can_come_from_another_table(tmp_path):
    (tmp_path / "about.csv").write_text("taxon,phylum\nNA,P\nb,Q\nother,R\n")
    tensor = read(tmp_path, CLEAN, group="phylum", metadata=tmp_path / "about.csv")
    assert tensor.group == ("phylum", "taxon", ["Q", "(unknown)", "P"])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN + "c,2,-1,x\n", {}, "row 6: the count is -1"),
        (CLEAN + "c,2,2.5,x\n", {}, "row 6: the count is 2.5"),
        (CLEAN + "c,2,inf,x\n", {}, "row 6: the count is inf"),
        (CLEAN + 'c,2,"1,200",x\n', {}, "row 6: the count '1,200' is not a number"),
        (CLEAN + "c,,1,x\n", {}, "row 6: day is blank"),
        (CLEAN + "007,10,1,y\n", {}, "row 6 gives a count for a cell that another row leaves"),
        ("taxon,day,count\n", {}, "no counts"),
        (CLEAN, {"count": "reads"}, "no column 'reads'"),
        (CLEAN, {"modes": None}, "Name two or more columns"),
        (CLEAN, {"modes": ["day", "day"]}, "twice"),
        (CLEAN, {"time": "week"}, "data.time is 'week'"),
        (CLEAN, {"sample": ["who"]}, "data.sample is 'who'"),
        (CLEAN, {"modes": ["kind", "taxon"], "time_order": [1]}, "need a mode as data.time"),
        (CLEAN, {"time_order": [10]}, "lacks the day '2'"),
        (CLEAN, {"group": "diet"}, "no column 'diet'"),
        (CLEAN, {"group": "count"}, "does not have one value"),
        ("1 1 3\n0 1 2\n", {"name": "t.tns"}, "row 2: expected 2 indices from 1"),
        ("1 1 3\n1 1 1 2\n", {"name": "t.tns"}, "row 2: expected 2 indices"),
        ("1 1 1 3\n", {"name": "t.tns"}, "3 modes and 2 names"),
        ("", {"name": "t.tns"}, "no counts"),
        ("text", {"name": "t.npy"}, "not a .npy file"),
    ],
)
def test_bad_input_is_named(tmp_path, text, options, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text, **options)


def test_bad_arrays_are_named(tmp_path):
    with pytest.raises(UserError, match=r"cell \[1, 0\]: the count is 0.5"):
        read_tensor([[1, 2], [0.5, 0]])
    with pytest.raises(UserError, match=r"shape \(2,\), and the array \(1, 2\)"):
        read_tensor([[1, 2]], mask=[True, False])
    np.save(tmp_path / "objects.npy", np.array([[{}]]))
    with pytest.raises(UserError, match="file of numbers"):
        read_tensor(tmp_path / "objects.npy")


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.sampled_from(["cells", "samples"]), st.floats(0, 0.9), st.integers(0, 99))
def test_holding_out_moves_observed_cells_and_loses_none(unit, share, key):
    random = np.random.default_rng(key)
    counts = np.where(random.random((3, 4, 5)) < 0.2, np.nan, random.poisson(1, (3, 4, 5)))
    counts[:, random.random((4, 5)) < 0.2] = 0
    tensor = read_tensor(counts, sample=["mode_1", "mode_2"], absent_samples="missing")
    training, cells, heldout = hold_out(key, tensor, share, unit, 1000)
    rebuilt = dense(training)
    assert np.isnan(rebuilt[*cells.T]).all()
    assert training.size_of(training.missing) == np.isnan(rebuilt).sum()  # no block overlaps
    rebuilt[*cells.T] = heldout
    np.testing.assert_array_equal(rebuilt, dense(tensor))


def test_holding_out_of_a_vast_tensor_is_capped():
    labels = {mode: list(range(100_000)) for mode in "abcd"}
    tensor = CountTensor(labels, all_indices((2,) * 4), np.ones(16, int), np.empty((0, 4), int))
    assert len(hold_out(0, tensor, 0.1, "cells", 500)[1]) == 500
