"""The workbooks that we write, as a spreadsheet sees them."""

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from convpgds.errors import UserError
from convpgds.io.tables import Look, workbooks, write_table
from tests.text.reading import read


def sheet_of(path, *frames, **look):
    write_table(path, frames, look=Look(**look))
    return load_workbook(path).worksheets[0]


def test_text_stays_text_and_numbers_numbers(tmp_path):
    texts = ["=1+1", "@a", "#N/A", "007", "3-1", "<r>a</r>", "http://a.org"]
    numbers = [0.25, np.nan, np.inf, 1, 2, 3, 4]
    frame = pd.DataFrame({"=text": texts, "share": numbers, "n": pd.array([1, *[None] * 6])})
    sheet = sheet_of(tmp_path / "a.xlsx", frame[:2], frame[2:], percent=["share"])
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [
        (text, "s") for text in ["=text", *texts]
    ]
    assert [cell.quotePrefix for cell in sheet["A"][:4]] == [True, True, True, False]
    assert [cell.value for cell in sheet["B"][1:5]] == [0.25, None, None, 1]
    assert (sheet["B2"].number_format, sheet["C2"].value, sheet["C3"].value) == ("0.0%", 1, None)
    assert (sheet.freeze_panes, sheet["A1"].font.bold) == ("A2", True)


@pytest.mark.parametrize(
    ("ids", "kind"), [(["1", "20"], "n"), (["1", "020"], "s"), (["1", "123456789012"], "s")]
)
def test_ids_are_numbers_only_if_all_are_plain_ones(tmp_path, ids, kind):
    """A lookup in Excel does not find the number 20 by the text 20."""
    sheet = sheet_of(tmp_path / "a.xlsx", pd.DataFrame({"id": ids, "text": ["1", "2"]}))
    assert [[cell.data_type for cell in row] for row in sheet["A2:B3"]] == [[kind, "s"]] * 2
    assert [each.id for each in read(tmp_path / "a.xlsx")[0]] == ids


def test_names_stand_beside_their_ids(tmp_path):
    names = ["theme", "next", "theme_0", "theme_name", "next_name", "file_name"]
    sheet = sheet_of(tmp_path / "a.xlsx", pd.DataFrame(columns=names), headings={"theme_0": "Tax"})
    assert [cell.value for cell in sheet[1]] == [
        *("theme", "theme_name", "next", "next_name", "Tax", "file_name")
    ]


def test_a_drop_down_list_takes_any_classes_and_the_sheet_reads_back(tmp_path):
    classes = ["=a,b", "007", "text", *(f"class {n}" for n in range(500))]
    frame = pd.DataFrame({"text": ["a", "b"], "label": ["", "007"]})
    sheet = sheet_of(tmp_path / "a.xlsx", frame, choices={"label": classes})
    (rule,) = sheet.data_validations.dataValidation
    title, cells = rule.formula1.split("!")
    assert [cell.value for (cell,) in sheet.parent[title.strip("'")][cells]] == classes
    assert ("B3" in rule, rule.showErrorMessage, sheet["B2"].number_format) == (True, False, "@")
    documents, warnings = read(tmp_path / "a.xlsx")
    assert ([each.labels for each in documents], warnings) == ([None, ("007",)], "")


@pytest.mark.parametrize(
    "text", ["=a " * 30_000, "😀" * 20_000, "a\r\n" * 10_000, "_x0041_\1"], ids=len
)
def test_long_and_coded_texts_come_back_whole(tmp_path, text):
    write_table(tmp_path / "a.xlsx", [pd.DataFrame({"text": ["a", text]})])
    assert [each.text for each in read(tmp_path / "a.xlsx")[0]] == ["a", text]


def test_a_table_too_large_for_a_sheet_is_refused_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_SHEET_ROWS", 3)
    with pytest.raises(UserError, match="at most 3 rows"):
        write_table(tmp_path / "a.xlsx", [pd.DataFrame({"a": range(3)})])
    assert not list(tmp_path.iterdir())
