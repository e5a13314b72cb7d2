"""Columns that travel with the documents, and the account of what was read."""

import json
from datetime import date, datetime

import pandas as pd
import pytest

from convpgds.errors import UserError
from convpgds.io.tables import write_table
from convpgds.text import DataSettings, encode, prepare, prepare_documents, read_documents

TABLE = pd.DataFrame(
    {
        "id": ["a", None, "c", "d"],
        "text": ["One", None, "Two", "Three"],
        "Sent On": [datetime(2024, 1, 2), None, datetime(2024, 1, 3, 10, 30), None],
        "shop": ["007", "only this", None, "=x"],
    }
)
CARRIED = {"keep": ["shop", "id"], "time": "Sent On", "group": "shop"}


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_columns_reach_the_corpus_by_every_road_and_leave_the_fingerprint(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    table = TABLE.replace("=x", "x")
    (table.to_parquet if suffix == "parquet" else table.to_excel)(path, index=False)
    settings = DataSettings(path=path, **CARRIED)
    plain, documents = prepare(DataSettings(path=path), 0), list(read_documents(settings))
    assert plain.columns.shape == (3, 0)
    assert prepare(settings, 0).fingerprint == plain.fingerprint
    roads = prepare_documents(documents, settings, 0), encode(documents, plain.codebook)
    for corpus in (prepare(settings, 0), *roads):
        assert corpus.columns.fillna("?").to_dict("list") == {
            "shop": ["007", "?", "x"],
            "id": ["a", "c", "d"],
            "Sent On": ["2024-01-02 00:00:00", "2024-01-03 10:30:00", "?"],
        }


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_a_column_that_is_not_there_is_named(write, name):
    with pytest.raises(UserError, match="no column 'year'"):
        prepare(DataSettings(path=write(name, "text\nOne\n"), time="year"), 0)


def test_json_lines_are_verbatim_with_null_for_a_blank(tmp_path):
    columns = {"a": ["=é\u2028", None], "p": [1 / 3, float("nan")], "d": [date(2024, 1, 2), None]}
    write_table(tmp_path / "a.jsonl", [pd.DataFrame(columns).astype({"a": "string"})])
    assert list(map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())) == [
        {"a": "=é\u2028", "p": 1 / 3, "d": "2024-01-02"},
        {"a": None, "p": None, "d": None},
    ]


def test_every_row_can_be_trained_on_whatever_its_label_and_split(write):
    rows = [{"text": "a b" * (j > 0), "label": [[j], {"a": j}], "split": "?"} for j in range(1100)]
    path = write("a.jsonl", "\n".join(map(json.dumps, rows)))
    settings = DataSettings(path=path, label=None, split=None, validation_share=0, test_share=0)
    corpus = prepare(settings, 0)
    assert corpus.train.tolist() == list(range(1, 1100))
    assert corpus.codebook.classes == []


def test_the_account_adds_up_and_survives_the_cache(write):
    rows = "".join(f"It is word {j}. Yes,{'ab'[j % 2]}\n" for j in range(40)) + "...,a\n"
    counts, warnings = prepare(
        DataSettings(path=write("a.csv", "text,label\n" + rows)), 0
    ).account()
    assert warnings == []
    expected = {"rows": 41, "documents": 40, "sentences": 80, "classes": 2, "dropped_empty": 1}
    assert json.loads(json.dumps(counts)).items() >= expected.items()
    settings = DataSettings(path=write("b.csv", rows))
    first, cached = (prepare(settings, 0).account() for _ in range(2))
    assert first == cached
    assert "has no header" in cached.warnings[0]
