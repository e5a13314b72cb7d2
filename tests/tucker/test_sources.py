"""Tensors as their users hold them."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from convpgds import UserError
from convpgds.tucker.reading import read_tensor
from tests.tucker.test_reading import dense

CASES = Path(__file__).parents[1] / "fixtures" / "tensors"
MODES, SHEET = ["taxon", "subject", "day"], CASES / "otu_wide_metadata.csv"
NA = np.nan
WIDE = [[[3, 1, NA], [NA, NA, 2]], [[0, 5, NA], [NA, NA, 2]]]


def written(tmp_path, text, name="table.csv"):
    (tmp_path / name).write_text(text, "utf-8")
    return tmp_path / name


def assert_is_the_wide_table(tensor):
    assert [[*map(str, labels)] for labels in tensor.labels.values()] == [
        ["otu1", "otu2"],
        ["a", "b"],
        ["0", "7", "3"],
    ]
    np.testing.assert_array_equal(dense(tensor), WIDE)
    assert tensor.sample == ("subject", "day")


@pytest.mark.parametrize(
    "text",
    [
        (CASES / "otu_wide.csv").read_text(),
        "taxon,s1,s2,s3\notu1,3,1,2\notu2,0,5,2\n",
        "\ufeff;s3;s2;s1;\r\notu1;2;1;3;\r\notu2;2;5;0;\r\n",
        '"s1"\t"s2"\t"s3"\n"otu1"\t3\t1\t2\n"otu2"\t0\t5\t2\n',
        "# Constructed from biom file\n#OTU ID\ts1\ts2\ts3\ttaxonomy\n"
        "otu1\t3.0\t1.0\t2.0\tk__A\notu2\t0.0\t5.0\t2.0\tk__B\n",
    ],
    ids=["by sample", "by taxon", "spreadsheet", "R", "QIIME"],
)
def test_a_wide_table_is_joined_to_its_samples(tmp_path, text):
    assert_is_the_wide_table(read_tensor(written(tmp_path, text), modes=MODES, metadata=SHEET))


def test_wide_data_frames(tmp_path):
    table, sheet = pd.read_csv(CASES / "otu_wide.csv", index_col=0), pd.read_csv(SHEET)
    table.T.to_excel(tmp_path / "table.xlsx")
    for data in (table, table.T, table.reset_index(), tmp_path / "table.xlsx"):
        assert_is_the_wide_table(read_tensor(data, modes=MODES, metadata=sheet.set_index("sample")))


def test_biom_in_both_forms(tmp_path):
    import biom

    own = pd.read_csv(SHEET, index_col=0).astype(str).to_dict("records")
    counts = np.array([[3, 1, 2], [0, 5, 2]])
    table = biom.Table(counts, ["otu1", "otu2"], ["s1", "s2", "s3"], None, own)
    with biom.util.biom_open(str(tmp_path / "binary.biom"), "w") as file:
        table.to_hdf5(file, "test")
    for path in (tmp_path / "binary.biom", written(tmp_path, table.to_json("test"), "text.biom")):
        for sheet in (SHEET, None):
            assert_is_the_wide_table(read_tensor(path, modes=MODES, metadata=sheet))
    with pytest.raises(UserError, match="not a BIOM file"):
        read_tensor(written(tmp_path, "{", "bad.biom"), modes=MODES, metadata=SHEET)


def test_the_sheet_gives_groups_and_depths(tmp_path, caplog):
    text = "Subject\tDay\t#SampleID\tdiet\treads\n#q2:types\t\t\t\t\n"
    text += "a\t0\ts1\tx\t10\nb\t3\ts3\ty\t40\n"
    sheet = written(tmp_path, text + "c\t1\tunsequenced\ty\t\n", "sheet.tsv")
    options = {"modes": MODES, "metadata": sheet, "group": "diet", "depth": "reads"}
    tensor = read_tensor(CASES / "otu_wide.csv", **options)
    assert tensor.group == ("diet", "subject", ["x", "y"])
    np.testing.assert_array_equal(tensor.depths, [[10, NA], [NA, 40]])
    assert "such as 's2'" in caplog.text


@pytest.mark.parametrize(
    ("text", "modes", "message"),
    [
        ("id,x,y\notu1,1,2\n", MODES, "no column of data.metadata names its samples"),
        ("id,s1,s2\notu1,1,2\n", ["taxon", "mouse", "day"], "one name for the taxa"),
        ("id,s1,s1\notu1,1,2\n", MODES, "the sample 's1' twice"),
        ("id,s1,s2\notu1,0.25,0.75\n", MODES, "'otu1' in sample 's1': the count is 0.25"),
        ("id,s1,s2\notu1,1.200,3\n", MODES, "ambiguous"),
        ("id,s1,s2\ns1,1,2\ns2,3,4\n", MODES, "Both the rows and the columns"),
        ("s1,s2,id\n1,2,otu1\n", MODES, "begins with the sample 's1'"),
        ("id,s1,s2\n", MODES, "needs a header and rows"),
    ],
)
def test_a_bad_wide_table_is_named(tmp_path, text, modes, message):
    with pytest.raises(UserError, match=message):
        read_tensor(written(tmp_path, text), modes=modes, metadata=SHEET)


@pytest.mark.parametrize(
    ("depths", "options", "message"),
    [
        ([5, 6], {"sample": "day"}, "needs one depth"),
        ([None, None], {"sample": "day"}, "has counts and no depth"),
        ([5, 6], {}, "needs one depth"),
    ],
)
def test_a_bad_depth_is_named(depths, options, message):
    table = pd.DataFrame({"taxon": ["a", "b"], "day": 1, "count": 2, "reads": depths})
    with pytest.raises(UserError, match=message):
        read_tensor(table, modes=["taxon", "day"], depth="reads", **options)


@pytest.mark.parametrize("modes", [MODES, MODES[::-1]])
def test_visits_that_never_took_place_get_a_warning(caplog, modes):
    path = CASES / "irregular_visits_long.csv"
    read_tensor(path, modes=modes, absent_samples="zero")
    assert not caplog.text
    read_tensor(path, modes=modes)
    assert "data.absent_samples=missing" in caplog.text
    assert f"data.sample=[{','.join(m for m in modes if m != 'taxon')}]" in caplog.text


def test_labels_that_look_alike_get_a_warning(caplog):
    read_tensor(CASES / "tucker_label_case.csv", modes=MODES)
    assert "'BACTEROIDES' and 'Bacteroides'" in caplog.text


@pytest.mark.parametrize(
    ("labels", "alike"),
    [
        (["E. coli", "E.\xa0 coli"], True),
        (["Jose", "Jos\xe9"], True),
        (["a_b", "a b\u200b"], True),
        (["7", "7.0"], True),
        (["Ann", "Ann."], True),
        (["2024-01-05", "2024/1/5"], True),
        (["CD4+", "CD4-"], False),
        (["1", "-1"], False),
        (["Day 7", "Day -7"], False),
        (["Day \u20137", "Day -7"], True),
        (["v1.05", "v1.5"], False),
    ],
)
def test_what_looks_alike(caplog, labels, alike):
    read_tensor(pd.DataFrame({"a": labels, "b": "x", "count": 1}), modes=["a", "b"])
    assert ("look like another" in caplog.text) == alike


def test_a_row_of_totals_and_a_missing_time_get_warnings(tmp_path):
    text = "id,s1,s2,s3\notu1,3,1,2\notu2,0,5,2\n"
    assert not read_tensor(written(tmp_path, text), modes=MODES, metadata=SHEET).warnings
    sheet = pd.read_csv(SHEET).assign(day=["0", "n/a", "3"])
    tensor = read_tensor(written(tmp_path, text + "All,3,6,4\n"), modes=MODES, metadata=sheet)
    assert "'All' is the sum" in tensor.warnings[0]
    assert "has 'n/a'" in tensor.warnings[1]


def test_a_point_that_may_mark_thousands_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"row 2: the count 2\.000 is ambiguous"):
        read_tensor(CASES / "thousand_points.csv", modes=MODES)
    decimals = written(tmp_path, "a,b,count\nx,p,2.000\ny,p,0.000\n")
    assert read_tensor(decimals, modes=["a", "b"]).counts.tolist() == [2]


def test_tensor_toolbox_files_and_sparse_arrays(tmp_path):
    expected = np.zeros((2, 2, 2))
    expected[0, 0, 0], expected[1, 1, 1] = 3, 4
    np.testing.assert_array_equal(dense(read_tensor(CASES / "pyttb_export.tns")), expected)
    for kind in (sparse.coo_array, sparse.csr_matrix, sparse.dok_array):
        np.testing.assert_array_equal(dense(read_tensor(kind(expected[0]))), expected[0])
    cut_short = (CASES / "pyttb_export.tns").read_text().splitlines()[:-1]
    with pytest.raises(UserError, match="its header says 2"):
        read_tensor(written(tmp_path, "\n".join(cut_short), "short.tns"))


def test_cost_follows_the_indices_in_use(tmp_path, caplog):
    assert read_tensor(CASES / "index_1M.tns").labels["mode_2"] == [1, 2, 1_000_000]
    assert "Left out 999,997 indices" in caplog.text
    assert read_tensor(CASES / "index_20M_6modes.tns").shape == (2,) * 6
    assert read_tensor(written(tmp_path, "1 1 1\n25495389 3 2\n", "t.tns")).shape == (2, 3)
    vast = sparse.coo_array(([1, 2], ([0, 10**9 - 1], [0, 1])), shape=(10**9, 2))
    assert read_tensor(vast).labels["mode_0"] == [0, 10**9 - 1]


@pytest.mark.parametrize("opener", [open, gzip.open])
@pytest.mark.parametrize("shape", [(3, 3), (10**6, 10**6), (10**15, 10**15)])
def test_a_npy_header_that_overstates_its_file(tmp_path, opener, shape):
    path = tmp_path / ("t.npy" if opener is open else "t.npy.gz")
    with opener(path, "wb") as file:
        header = {"descr": "<i8", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        file.write(bytes(16))
    with pytest.raises(UserError, match="truncated"):
        read_tensor(path)


def test_a_npy_in_column_order(tmp_path):
    counts = np.asfortranarray(np.arange(6).reshape(2, 3), ">i4")
    np.save(tmp_path / "t.npy", counts)
    np.testing.assert_array_equal(dense(read_tensor(tmp_path / "t.npy")), counts)
