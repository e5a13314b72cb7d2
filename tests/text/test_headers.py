import openpyxl
import pytest

from convpgds.errors import UserError
from tests.text.reading import read


def test_jiras_columns_of_one_name_are_joined():
    documents, warnings = read("jira_repeated_columns.csv", text=["Summary", "Comment"])
    summary, first, second = documents[0].text.split("\n\n")
    assert summary == "The login was crashed and the screen is blank."
    assert first == "My update is blank again."
    assert second == "It is the login that was frozen, not the update."
    older = read("jira_repeated_columns.csv", text="Comment", rules=2)[0]
    assert older[0].text.startswith("05/Jan/23 02:31 PM;557058:ab12;")
    assert not warnings
    with pytest.raises(UserError, match=r"2 columns named 'Labels'\. Rename"):
        read("jira_repeated_columns.csv", text="Summary", label="Labels")


def test_a_question_asked_in_two_sections_of_a_form_is_one_text(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Why?", "Age", "Why?"], ["Too slow", 1], [None, 2, "Dear"], ["Late", 3, "Cold"]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    documents, _ = read(tmp_path / "a.xlsx", text="Why?")
    assert [each.text for each in documents] == ["Too slow", "Dear", "Late\n\nCold"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_byte_order_mark_settles_the_encoding(encoding):
    documents, warnings = read("play_reviews_utf16.csv", text="Review Text", encoding=encoding)
    assert (len(documents), warnings) == (24, "")
    assert documents[0].text.startswith("The login was crashed")


def test_a_label_that_says_text_is_no_header(write):
    labels = ["call", "mail", "text", "call", "mail"]
    rows = "".join(f"I would like number {n},{label}\n" for n, label in enumerate(labels))
    documents, warnings = read(write("a.csv", rows))
    assert [each.labels for each in documents] == [(label,) for label in labels]
    assert "has no header" in warnings


@pytest.mark.parametrize(
    "content",
    [
        "answer,channel\nRing me,call\nWrite to me,text\nAny way,mail\n",
        "answer,channel\nRing me,call\n,text\nAny way,mail\n",
        "answer\nby phone\ntext\nby mail\n",
    ],
)
def test_a_cell_that_says_text_below_another_header_is_refused(write, content):
    with pytest.raises(UserError, match=r"no column 'text' in its first row.*'answer'.*row 3"):
        read(write("a.csv", content))


@pytest.mark.parametrize("top", ["Reviews\ntext", "Reviews\nMay\n\ntext", "Reviews,\ntext,stars"])
def test_a_title_may_still_stand_above_the_header(write, top):
    row = "Good" + ",5" * ("," in top)
    assert [each.text for each in read(write("a.csv", f"{top}\n{row}\n"))[0]] == ["Good"]
