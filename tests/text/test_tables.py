import csv
import gzip
import io

import openpyxl
import pandas as pd
import pytest

from convpgds.errors import UserError
from convpgds.io.tables import read_rows, write_table

CLEAN = 'id,text,label\n007,"Good, very ""good""",NA\n1.0,"Two\nlines",\n'
ROWS = [("007", 'Good, very "good"', "NA"), ("1.0", "Two\nlines", None)]


def cells(path, **options):
    rows = read_rows(path, ["text"], ["id", "label"], **options)
    return [tuple(map(row.text, ("id", "text", "label"))) for row in rows]


def delimited(mark):
    out = io.StringIO()
    csv.writer(out, delimiter=mark).writerows([("id", "text", "label"), *ROWS])
    return out.getvalue()


SAVED = {
    "clean.csv": CLEAN,
    "upper.CSV": CLEAN,
    "mark.csv": "\ufeff" + CLEAN,
    "unicode.csv": CLEAN.encode("utf-16"),
    "big_endian.csv": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "wide.csv": CLEAN.encode("utf-32"),
    "crlf.csv": delimited(","),
    "semicolons.csv": delimited(";"),
    "tabs.csv": delimited("\t"),
    "tabs.tsv": delimited("\t"),
    "hint.csv": "sep=;\r\n" + delimited(";"),
    "header.csv": CLEAN.replace("id,text,label", " ID,Text ,LABEL"),
    "title.csv": "Reviews, by text\ntext,,\n,,\n" + CLEAN,
    "gaps.csv": CLEAN.replace("NA\n", "NA\n\n,,\n") + ",,\n\n",
    "joined.csv": CLEAN.replace("NA\n", "NA\nid,text,label\n"),
    "short.csv": CLEAN.removesuffix(",\n"),
    "spaced.csv": 'id, text, label\n007, "Good, very ""good""", NA\n1.0, "Two\nlines",\n',
    "pasted.csv": f"```csv\n{CLEAN}```\n",
    "zipped.csv.gz": gzip.compress(CLEAN.encode(), mtime=0),
    "lines.jsonl": '{"id": "007", "Text": "Good, very \\"good\\"", "label": "NA"}\n\n'
    '{"text": "Two\\nlines", "id": 1.0}',
    "array.json": '[{"id": "007", "text": "Good, very \\"good\\"", "label": "NA"},\n'
    '{"id": 1.0, "text": "Two\\nlines", "label": NaN}]',
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(write, name):
    assert cells(write(name, SAVED[name])) == ROWS


def test_a_workbook_is_searched_for_the_table_and_shows_numbers_as_typed(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Export"], [], ["Id", "Text", "Label"], [7, "Good", 1], [8.5, "a_x000D_b", None]):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    assert cells(tmp_path / "a.xlsx") == [("007", "Good", "1"), ("8.5", "a\rb", None)]


def test_whole_numbers_beside_a_blank_stay_whole_in_parquet(tmp_path):
    frame = pd.DataFrame({"id": [1, 2], "text": ["a", "b"], "label": [-1, None]})
    frame.to_parquet(tmp_path / "a.parquet")
    assert cells(tmp_path / "a.parquet") == [("1", "a", "-1"), ("2", "b", None)]


def test_quotes_and_commas_are_text_where_they_can_be_nothing_else(write):
    tabs = write("a.tsv", 'text\tlabel\n"Great" film\tpos\n"So bad\tneg\n')
    assert [row[1] for row in cells(tabs)] == ['"Great" film', '"So bad']
    single = write("a.csv", "text\nGood, very good\nBad; so bad\n")
    assert [row[1] for row in cells(single)] == ["Good, very good", "Bad; so bad"]


def test_rows_know_their_line_and_numbers_pick_columns_without_a_header(write):
    assert [row.number for row in read_rows(write("a.csv", CLEAN + "3,x,\n"), ["id"])] == [2, 3, 5]
    rows = read_rows(write("b.csv", "a;1\nb;2\n"), [2])
    assert [row.text(2) for row in rows] == ["1", "2"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_another_encoding_is_named_and_then_read(write, encoding):
    path = write("a.csv", "text,label\ntrès déçu,neg\n".encode(encoding))
    with pytest.raises(UserError, match=r"data\.encoding"):
        cells(path)
    assert cells(path, encoding=encoding) == [(None, "très déçu", "neg")]


BAD = {
    "columns.csv": ("review,stars\nGood,5\n", "no column 'text'.*'review', 'stars'"),
    "twice.csv": ("text,text\na,b\n", "2 columns named 'text'"),
    "comma.csv": ("text,label\nok,pos\nGood, very good,pos\n", "row 3: 3 cells"),
    "quote.csv": ('text,label\nok,pos\n"Open,pos\nok,neg\n', "row 3: a quoted cell"),
    "empty.csv": ("", "It is empty"),
    "cut.csv.gz": (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged"),
    "syntax.jsonl": ('{"text": "a"}\n{"text": }\n', "row 2: not valid JSON"),
    "value.jsonl": ('"a"\n', "expected an object"),
    "keys.jsonl": ('{"body": "a"}\n', "no column 'text'.*'body'"),
    "list.jsonl": ('{"text": ["a"]}\n', "holds a list"),
    "fake.parquet": ("text\na\n", "not a Parquet file"),
    "fake.xlsx": ("text\na\n", "not an xlsx workbook"),
    "old.xls": ("", "must end in"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_gets_a_message_that_names_the_cause(write, name):
    content, message = BAD[name]
    with pytest.raises(UserError, match=message):
        cells(write(name, content))


def test_no_exported_cell_is_a_formula_and_parquet_is_verbatim(tmp_path):
    risky, safe = ["=1+1", "@a", "+a", "-1+2", " =a", "\tb"], ["-1", "+2.5e3", "a=b", "a\r=b"]
    frames = [pd.DataFrame({"=id": ids, "p": -0.5}) for ids in ([None], risky, safe)]
    write_table(tmp_path / "a.csv", frames)
    with (tmp_path / "a.csv").open(newline="") as file:
        ids, numbers = zip(*csv.reader(file), strict=True)
    assert list(ids) == ["'=id", "", *(f"'{cell}" for cell in risky), *safe]
    assert set(numbers) == {"p", "-0.5"}
    write_table(tmp_path / "a.parquet", frames)
    assert pd.read_parquet(tmp_path / "a.parquet")["=id"].tolist()[1:] == risky + safe


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_failed_export_leaves_the_earlier_file(write, name):
    def frames():
        yield pd.DataFrame({"a": [1]})
        raise UserError("bad row")

    path = write(name, "earlier")
    with pytest.raises(UserError, match="bad row"):
        write_table(path, frames())
    assert [(p.name, p.read_text()) for p in path.parent.iterdir()] == [(name, "earlier")]
