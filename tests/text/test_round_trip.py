"""What we write we read back as it was, while text stays text in a spreadsheet."""

import codecs
import csv
import re

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from convpgds.io.tables import excel, read_grid, write_table
from convpgds.text import Document
from convpgds.text.labels import in_one_cell
from tests.text.reading import read

SIGNS = "'=+-@＝1.e \t\r\n\0,;|\"[]\\é😀\u2028\ufeff"
VALUE = (st.text(SIGNS, max_size=9) | st.text(max_size=9)).filter(str.strip)
LABEL = VALUE.map(str.strip)
SUFFIXES = ["csv", "tsv", "jsonl", "parquet", "xlsx"]


def written(path, documents, separator=None, **options):
    rows = [(d.id, d.text, in_one_cell(d.labels, separator), d.columns["=by"]) for d in documents]
    frames = (pd.DataFrame([row], columns=["id", "text", "label", "=by"]) for row in rows)
    write_table(path, frames, **options)
    return path


def cells_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(file, delimiter="," if path.suffix == ".csv" else "\t")
        return [cell for row in rows for cell in row]


def would_run(cell):
    return re.match(r"\s*[=+\-@＝]", cell) and not re.fullmatch(r"[-+][\d.e+-]+", cell)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(VALUE, VALUE, st.none() | LABEL, VALUE), min_size=1, max_size=4))
@example([("@ua320", "'=1", "+", "''-"), ("'tis", "'", "'+", "'-1"), ("007", "\tb", "-1", "NA")])
@example([("1", "1", None, "111111 ")])
@example([("\0\0\0", "a" * 17 + "=1+1", "-", "'=" * 20 + "😀")])
def test_any_id_text_or_label_comes_back(tmp_path_factory, rows):
    documents = [Document(i, t, label and (label,), None, {"=by": by}) for i, t, label, by in rows]
    folder = tmp_path_factory.mktemp("back")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(excel, "LONGEST_CELL", 6)
        for suffix, for_excel in [*((s, False) for s in SUFFIXES), ("csv", True), ("tsv", True)]:
            path = written(folder / f"{for_excel}.{suffix}", documents, for_excel=for_excel)
            assert read(path, keep=["=by"])[0] == documents, path.read_bytes()
            if suffix in ("csv", "tsv"):
                assert not any(map(would_run, cells_of(path)))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.none() | st.lists(LABEL, max_size=3, unique=True).map(tuple), max_size=4))
@example([("0", "1"), ("1", "0")])
@example([(), ("[draft]",), ("a;b", 'it\'s "c"'), ("#N/A",)])
def test_any_list_of_labels_comes_back(tmp_path_factory, lists):
    documents = [Document("1", "a", labels, None, {"=by": "b"}) for labels in [None, *lists]]
    path = written(tmp_path_factory.mktemp("lists") / "a.csv", documents, ";")
    assert read(path, keep=["=by"], multilabel=True)[0] == documents


@pytest.mark.parametrize("text", ["plain", "Très déçu", "=a " * 30_000, "😀" * 20_000], ids=len)
def test_accents_and_long_texts_survive_in_a_file_meant_for_excel(tmp_path, text):
    documents = [Document("@1", text, ("+",), None, {"=by": "b"})]
    path = written(tmp_path / "a.csv", documents, for_excel=True)
    assert path.read_bytes().startswith(codecs.BOM_UTF8) != text.isascii()
    assert max(len(cell.encode("utf-16-le")) // 2 for cell in cells_of(path)) <= 32_767
    assert read(path, keep=["=by"], encoding="cp1252") == (documents, "")  # a model's own encoding
    pd.read_csv(path, dtype=object).to_excel(tmp_path / "a.xlsx", index=False)
    assert read(tmp_path / "a.xlsx", keep=["=by"]) == (documents, "")
    assert cells_of(written(tmp_path / "b.csv", documents))[5].lstrip("'") == text
    assert (tmp_path / "b.csv").read_bytes().startswith(b"id,")


def test_a_whole_grid_comes_back(tmp_path):
    write_table(tmp_path / "a.csv", [pd.DataFrame({"@a": ["+"], "b": ["'-"]})])
    assert list(read_grid(tmp_path / "a.csv")) == [(1, ["@a", "b"]), (2, ["+", "'-"])]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_half_an_emoji_is_read_as_something_that_can_be_written(write, tmp_path, suffix):
    documents, _ = read(write("a.jsonl", '{"text": "Cut \\ud83d", "=by": "b"}'), keep=["=by"])
    assert documents[0].text == "Cut \ufffd"
    assert read(written(tmp_path / f"b.{suffix}", documents), keep=["=by"])[0] == documents
