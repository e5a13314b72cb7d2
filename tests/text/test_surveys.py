import struct
from datetime import date

import pandas as pd
import pyreadstat
import pytest

from convpgds.errors import UserError
from convpgds.io.tables import limits, read_grid
from tests.text.reading import read

LONG = "Très long. " * 60 + "End."
DAY = date(2023, 4, 1)


def rows(path, *keep):
    documents, _ = read(path, text="why", label="mood", keep=keep)
    return [(each.text, each.labels, *each.columns.values()) for each in documents]


@pytest.mark.parametrize("name", ["a.sav", "a.zsav"])
def test_spss_gives_labels_blanks_and_dates(tmp_path, name):
    seconds = (DAY - date(1582, 10, 14)).days * 86400
    frame = pd.DataFrame({"Why": [LONG, "NA", "Fine"], "mood": [1, 9, 2], "day": [DAY, None, DAY]})
    pyreadstat.write_sav(
        frame.assign(month=seconds, moment=seconds + 3600),
        tmp_path / name,
        compress=name == "a.zsav",
        variable_value_labels={"mood": {1: "Glad", 9: "Refused"}},
        missing_ranges={"mood": [9], "Why": ["NA"]},
        variable_format={"month": "MOYR8", "moment": "DATETIME23.2"},
    )
    rest = "2023-04-01", "2023-04-01 01:00:00"
    assert rows(tmp_path / name, "day", "month", "moment") == [
        (LONG, ("Glad",), "2023-04-01", *rest),
        ("", None, None, *rest),
        ("Fine", ("2",), "2023-04-01", *rest),
    ]
    assert next(read_grid(tmp_path / name)) == (0, ["Why", "mood", "day", "month", "moment"])


@pytest.mark.parametrize("version", [114, 118])
def test_stata_gives_labels_blanks_and_dates(tmp_path, version):
    units = ["td", "tm", "tq", "tw", "tc"]
    frame = pd.DataFrame({"why": ["Très bien", ""], "mood": pd.Categorical(["Glad", None])})
    frame = frame.assign(**dict.fromkeys(units, pd.to_datetime([DAY, None])))
    options = {"convert_strl": ["why"]} if version > 114 else {}
    dates = {unit: unit for unit in units}
    frame.to_stata(tmp_path / "a.dta", convert_dates=dates, version=version, **options)
    days = "2023-04-01", "2023-04-01", "2023-04-01", "2023-03-26", "2023-04-01 00:00:00"
    assert rows(tmp_path / "a.dta", *units) == [("Très bien", ("Glad",), *days), ("", *[None] * 6)]


def test_statas_own_missing_values_and_styles_of_date(tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"why": ["a", "b"], "mood": [1, "r"], "day": (DAY - date(1960, 1, 1)).days}),
        tmp_path / "a.dta",
        variable_value_labels={"mood": {1: "Glad", "r": "Refused"}},
        missing_user_values={"mood": ["r"]},
        variable_format={"day": "%tdDD/NN/CCYY"},
    )
    assert rows(tmp_path / "a.dta", "day") == [("a", ("Glad",), str(DAY)), ("b", None, str(DAY))]


def test_bad_files_get_a_message_that_names_the_cause(write, tmp_path):
    pyreadstat.write_sav(pd.DataFrame({"why": ["a", "b"], "mood": 1}), tmp_path / "a.sav")
    good = (tmp_path / "a.sav").read_bytes()

    def counting(n_rows):
        return good[:80] + struct.pack("i", n_rows) + good[84:]

    assert len(rows(write("uncounted.sav", counting(-1)))) == 2
    for path, message in {
        write("huge.sav", counting(1_000_000_000)): "unpacks to more than",
        write("cut.sav", good[:-10]): "damaged",
        write("a.dta", "why,mood"): "not a Stata file",
    }.items():
        with pytest.raises(UserError, match=message):
            rows(path)
    with pytest.raises(UserError, match=r"no column 'text'\. Its columns are 'why', 'mood'"):
        read(tmp_path / "a.sav")


def test_a_long_string_that_stata_stores_once_is_stopped_as_it_is_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_PARSED_BYTES", 150_000_000)
    frame = pd.DataFrame({"why": ["a" * 500_000] * 2000, "mood": 1}, dtype=object)
    frame.astype({"mood": int}).to_stata(tmp_path / "a.dta", version=118, convert_strl=["why"])
    with pytest.raises(UserError, match="takes more than 150 MB of memory"):
        rows(tmp_path / "a.dta")
