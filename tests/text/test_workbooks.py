"""A workbook is read as it is shown, or else refused with the cause."""

import io
import zipfile
from datetime import datetime

import openpyxl
import pandas as pd
import pytest

from convpgds.errors import UserError
from convpgds.io.tables import Notes, read_grid, read_rows
from tests.text.reading import corpus_at, read

HEADER = ["text", "label"]
CODED = [HEADER, ["a", "x"], ["b", "y"]]


@pytest.fixture
def workbook(tmp_path):
    """Sheets by name, with ranges merged in the first, and with `edits` to the saved XML."""

    def save(merged=(), edits=(), hidden=(), **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name in hidden else "visible"
            for row in rows:
                sheet.append(row)
        for cells in merged:
            book.worksheets[0].merge_cells(cells)
        book.save(saved := io.BytesIO())
        with zipfile.ZipFile(saved) as source, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as out:
            for name in source.namelist():
                part = source.read(name).decode().replace("<v />", "<v></v>")
                for old, new in edits:
                    part = part.replace(old, new)
                out.writestr(name, part)
        return tmp_path / "a.xlsx"

    return save


def rows_of(path, **options):
    return [(d.text, d.labels and d.labels[0]) for d in read(path, **options)[0]]


@pytest.mark.parametrize("value", ["<v></v>", "", "<v>0</v>"], ids=["empty", "none", "xlsxwriter"])
def test_a_formula_with_no_saved_value_is_refused_where_it_is_used(workbook, value):
    path = workbook(S=[*CODED, ["c", "=B2"]], edits=[("<v></v>", value)])
    with pytest.raises(UserError, match="sheet 'S': B4 is a formula with no saved value"):
        read(path)
    with pytest.raises(UserError, match="B4"):
        list(read_grid(path))
    assert len(rows_of(path, label=None)) == 3


@pytest.mark.parametrize(("kind", "value"), [("str", "x"), ("str", ""), ("n", "0")])
def test_a_calculated_formula_gives_its_value(workbook, kind, value):
    cell = '"B2"><f>C2</f><v></v>', f'"B2" t="{kind}"><f>C2</f><v>{value}</v>'
    path = workbook(S=[HEADER, ["a", "=C2"]], edits=[cell, ('fullCalcOnLoad="1"', "")])
    assert rows_of(path) == [("a", value or None)]


def test_a_merged_cell_serves_each_of_its_rows(workbook):
    rows = [["Title"], HEADER, ["a", "x"], ["b"], ["c"], ["d"], ["e", "y"], ["f"]]
    path = workbook(S=rows, merged=["A1:B1", "B3:B5", "B7:B9"])
    assert rows_of(path) == list(zip("abcdef", [*"xxx", None, *"yy"], strict=True))


def test_tall_headers_and_rows_are_not_repeated(workbook):
    rows = [["id", *HEADER], [], [1, "a", "x"], [], [2, "b", "y"]]
    tall = [f"{column}{row}:{column}{row + 1}" for column in "ABC" for row in (1, 3)]
    assert rows_of(workbook(S=rows, merged=tall)) == [("a", "x"), ("b", "y")]


@pytest.mark.parametrize("label", ["label", "Code"])
def test_a_sheet_with_no_label_column_gives_unlabelled_rows(workbook, label):
    path = workbook(
        New=[["text"], ["c"]],
        About=[["Column", "Meaning"], ["text", "The answer"], [label, "Its code"]],
        Coded=[["text", label], *CODED[1:]],
        Old=[["text"], ["d"]],
        hidden=["Old"],
    )
    assert rows_of(path, label=label) == [("c", None), ("a", "x"), ("b", "y")]
    counts, warnings = corpus_at(path, label=label).account()
    assert counts["skipped_other_sheets"] == 2
    assert "'New', 'Coded' of a.xlsx are read as one table" in warnings[0]
    assert f"(sheet 'New') has no column '{label}'" in warnings[1]
    with pytest.raises(UserError, match="no column 'stars'"):
        read(path, label="stars")


def test_sheets_that_repeat_each_other_must_be_chosen_from(workbook):
    path = workbook(**{"2024": [["text"], ["a"], ["b"], ["c"]], "Coded": CODED})
    with pytest.raises(UserError, match=r"count twice.*'2024', 'Coded' with data\.sheet"):
        read(path)
    assert [len(corpus_at(path, sheet=name)) for name in ("coded", 2024)] == [2, 3]
    assert len(rows_of(path, sheet=["Coded", 2024])) == 5
    with pytest.raises(UserError, match="no sheet 'May'"):
        read(path, sheet="May")


def test_a_sheet_named_test_is_held_out(workbook):
    documents, _ = read(workbook(train=CODED, Test=[HEADER, ["c", "x"]]))
    assert [(d.id, d.split) for d in documents] == [("1", None), ("2", None), ("3", "Test")]


def test_sheets_that_cannot_be_told_to_belong_together_are_named(workbook):
    path, notes = workbook(May=CODED, June=[HEADER, ["c", "x"]]), Notes()
    assert len(list(read_rows(path, HEADER, notes=notes))) == 2  # counts, which must not add up
    assert "'June' may have the columns too" in notes.warnings[0]
    assert "data.sheet" in read(path, text=1)[1]
    assert len(rows_of(path, text=1, sheet=["May", "June"])) == 5


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_midnight_is_a_time_only_in_a_column_that_has_others(tmp_path, suffix):
    midnight = datetime(2024, 3, 15)
    table = pd.DataFrame({"text": "a", "day": midnight, "hour": [midnight] * 200})
    table.loc[199, "hour"] = datetime(2024, 3, 15, 1)
    (table.to_excel if suffix == "xlsx" else table.to_parquet)(path := tmp_path / f"a.{suffix}")
    first = read(path, keep=["day", "hour"])[0][0]
    assert first.columns == {"day": "2024-03-15", "hour": "2024-03-15 00:00:00"}


def test_parquet_shards_keep_midnight_as_one_file_would(tmp_path):
    table = pd.DataFrame({"text": "a", "Hour": pd.date_range("2024-03-15", periods=2, freq="h")})
    table["day"] = datetime(2024, 3, 15)
    for row in table.index:
        table[row : row + 1].to_parquet(tmp_path / f"part-{row}.parquet")
    first = read(tmp_path, time="hour", keep=["day"])[0][0]
    assert first.columns == {"day": "2024-03-15", "hour": "2024-03-15 00:00:00"}
