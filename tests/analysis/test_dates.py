"""Dates as people write them, and the bins that they fall in."""

import re
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from convpgds.analysis.dates import DAY, MONTH, YEAR, read_dates
from convpgds.analysis.dates.written import read_written
from convpgds.analysis.periods import choose_period, named_period
from convpgds.errors import UserError

PAST = st.datetimes(datetime(1000, 1, 1), datetime(2026, 1, 1))
MONTHS = [f"2023-{month:02}-01T00" for month in range(1, 13)]
GERMAN = "Januar Februar März April Mai Juni Juli August September Oktober November Dezember"


def starts(*values, order=None):
    return [str(start) for start in read_dates(pd.Series(values), order).starts]


@pytest.mark.parametrize(
    ("expected", "writings"),
    [
        ("1790-01-01T00", ["1790", " 1790.0 ", "1790s", "1790.5"]),
        ("2024-04-01T00", ["2024-04", "202404", "4/2024", "2024Q2", "Q2 2024", "April 2024"]),
        ("2024-03-11T00", ["2024-W11", "2024年3月11日"]),
        ("2024-03-15T00", ["2024-03-15", "2024/3/15", "20240315", "45366", "45366.0", "3/15/24"]),
        ("2024-03-15T00", ["15.03.2024", "15. 3. 2024", "15th March 2024", "15-Mar-24"]),
        ("2024-03-15T18", ["2024-03-15T18:30:00.25Z", "2024-03-15 18:30-08:00", "45366.76"]),
        ("2024-03-15T18", ["1710527400", "1710527400000", "20240315183000", "3/15/2024 6:30 PM"]),
        ("2024-03-15T18", ["Fri, 15 Mar 2024 18:30:00 GMT", "Fri Mar 15 18:30:00 +0000 2024"]),
        ("2024-03-15T18", ["202403151830", "2024031518", "20240315T183000Z", "15.3.2024 18.30"]),
        ("2024-03-15T18", ["1710527400000000", "1710527400000000000", "13929906600"]),
        ("2024-03-15T18", ["15MAR2024:18:30:00", "6:30 PM · Mar 15, 2024", "March 15, 2024 6pm"]),
        ("2024-03-15T18", ["15. März 2024 um 18:30", "Fri Mar 15 2024 18:30:00 GMT+0100 (CET)"]),
        ("2024-03-15T00", ["15 de marzo de 2024", "15 марта 2024 г.", "2024년 3월 15일"]),
        ("2024-03-15T00", ["vendredi 15 mars 2024", "2024. március 15.", "3/15/2024 12:05 a.m."]),
        ("2023-04-01T00", ["Apr-23", "Apr '23", "2023.04", "avril 2023", "2023 Apr"]),
    ],
)
def test_each_writing_gives_the_same_date(expected, writings):
    assert [starts(writing)[0] for writing in writings] == [expected] * len(writings)


def test_other_rows_or_the_user_settle_the_order_of_day_and_month():
    assert starts("03/04/2024", "25/04/2024")[0] == "2024-04-03T00"
    assert starts("03/04/2024", "04/25/2024")[0] == "2024-03-04T00"
    assert starts("03/04/2024", order="dmy") == ["2024-04-03T00"]
    assert starts("04/04/2024") == ["2024-04-04T00"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["01/01/2024", "03/04/2024"], "'03/04/2024'.* date_order=dmy or date_order=mdy"),
        (["24-03-15"], "date_order=dmy or date_order=ymd"),
        (["25/04/2024", "04/25/2024"], "mixes the order"),
        (["Republican", "Whig", "2024"], "'Republican'.*data.group"),
        (["March"], "not dates"),
        (["Apr 23", "23-Apr", "Wave 2020", "2 days ago"], "4 rows in all that are not dates"),
        ([1710527400, 1710527401, 10**18], "not dates"),
        (["15032024", "16032024"], "not dates"),
        (["2023.1", "2023.2", "2023.3"], "ambiguous"),
        ([2023.1, 2023.2, 2023.11], "ambiguous"),  # January or October
        ([23_000, 23_400], "Excel.*Stata.*R does"),
        ([1710527401, 1710527400000], "mixes seconds and milliseconds"),
        (["15/03/2567", "16/03/2567"], "year 2567.*far in the future"),
        ([5_000_000_001, 5_100_000_001], "as seconds since 1970 is in the year 2128"),
        (range(1990, 2400, 10), "far in the future"),
    ],
)
def test_doubt_gets_a_message(values, message):
    with pytest.raises(UserError, match=message):
        starts(*values)


def test_an_order_that_the_rows_deny_is_refused():
    with pytest.raises(UserError, match=r"'04/25/2024'.*fit date_order=mdy"):
        starts("03/04/2024", "05/04/2024", "04/25/2024", order="dmy")
    assert starts("25/04/2024", "26/04/2024", "04/27/2024", order="dmy")[2] == "NaT"


@pytest.mark.parametrize(
    "values",
    [
        [f"2023.{month:02}" for month in range(1, 13)],
        [f"2023.{month}" for month in range(1, 13)],
        [float(f"2023.{month:02}") for month in range(1, 13)],
        [f"{date(2023, month, 1):%b-%y}" for month in range(1, 13)],
        [f"{name} 2023" for name in GERMAN.split()],
    ],
)
def test_twelve_months_are_twelve_months(values):
    assert starts(*values) == MONTHS
    assert set(read_dates(pd.Series(values)).precisions) == {MONTH}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1_814_400_000, 40_000_000_123], ["1970-01-22", "1971-04-08"]),
        ([0, 86_400_000, 1_814_400_000], ["1970-01-01", "1970-01-02", "1970-01-22"]),
        ([0, -99, 1710527400, 1710527401, 1710527402], ["NaT"] * 2 + ["2024-03-15"] * 3),
        ([1710121410, 1710527400, 1710527401], ["2024-03-11", "2024-03-15", "2024-03-15"]),
        ([2020, 2021, 2021, 99, 9999], ["2020-01-01", "2021-01-01", "2021-01-01", "NaT", "NaT"]),
        ([1, 2], ["0001-01-01", "0002-01-01"]),
        ([2023.04, 2023.29, 2024.5], ["2023-01-01", "2023-01-01", "2024-01-01"]),
        (["2024-03-15", "2024-03-16", "12345"], ["2024-03-15", "2024-03-16", "NaT"]),
        (["2010-11", "2011-12", "2012-13"], ["2010-01-01", "2011-01-01", "2012-01-01"]),
        (["2010-11", "2010-12"], ["2010-11-01", "2010-12-01"]),
        (["99-Mar-15", "01-Mar-16"], ["1999-03-15", "2001-03-16"]),
        (["5 listopada 2023", "5 stycznia 2023"], ["2023-11-05", "2023-01-05"]),
        (["5. listopada 2023.", "5. siječnja 2023."], ["2023-10-05", "2023-01-05"]),
        (["mar, 2 abr 2024", "mar, 5 mar 2024"], ["2024-04-02", "2024-03-05"]),
    ],
)
def test_the_column_settles_what_a_value_means(values, expected):
    assert [start[:10] for start in starts(*values)] == expected


@pytest.mark.parametrize(
    ("texts", "years"),
    [
        (["15-mar-70", "15/03/70", "mar-70", "15/03/24"], [1970, 1970, 1970, 2024]),
        (["15-mar-68", "15/03/69"], [1968, 1969]),
        (["15-mar-25", "15-mar-30", "15-mar-35"], [1925, 1930, 1935]),
        (["15-mar-25", "15-mar-29"], [2025, 2029]),
        (["15-mar-1890", "15-mar-91"], [1890, 1891]),
    ],
)
def test_one_rule_gives_every_century(texts, years):
    found = read_written(pd.Series(texts, dtype="string"), None, this_year=2026)[0]
    assert [start.year for start in found.tolist()] == years


def _since(origin, unit):
    return lambda time: (np.datetime64(time, "s") - np.datetime64(origin)) / np.timedelta64(1, unit)


WRITERS = {
    "iso": datetime.isoformat,
    "compact": "{:%Y%m%d%H%M}".format,
    "day first": "{:%d.%m.%Y %H:%M}".format,
    "month first": "{:%m/%d/%y %I:%M %p}".format,
    "oracle": "{:%d-%b-%y %H.%M.%S}".format,
    "twitter": "{:%a %b %d %H:%M:%S +0000 %Y}".format,
    "german": lambda time: f"{time.day}. {GERMAN.split()[time.month - 1]} {time:%Y, %H:%M} Uhr",
    "excel": _since("1899-12-30", "D"),
    "spss": _since("1582-10-14", "s"),
    **{unit: _since("1970-01-01", unit) for unit in ("s", "ms", "us", "ns")},
}


@pytest.mark.parametrize("writer", WRITERS)
@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(st.datetimes(datetime(1965, 1, 1), datetime(2026, 1, 1)), max_size=8))
def test_a_column_reads_back_as_it_was_written_in_any_order_of_rows(writer, times):
    times = [*times, datetime(1999, 12, 31, 23, 59, 1)]  # this one shows the order and the unit
    written, expected = [*map(WRITERS[writer], times)], [f"{time:%Y-%m-%dT%H}" for time in times]
    assert starts(*written) == expected
    assert starts(*written[::-1], None) == [*expected[::-1], "NaT"]


def test_a_choice_of_unit_or_century_is_told_with_its_result():
    assert read_dates(pd.Series([13892117400, 13923000000])).notes == [
        "Numbers were read as SPSS's seconds since 1582; the dates run from 2023-01-03 to "
        "2023-12-26."
    ]
    assert "from 1970-03-15 to 1999-03-15" in read_dates(pd.Series(["3/15/70", "3/15/99"])).notes[0]


def test_sas_seconds_that_land_in_the_next_years_are_refused():
    now = int(datetime.now().timestamp())
    with pytest.raises(UserError, match=r"yet to come.*SAS's seconds since 1960"):
        starts(*range(now - 10**8, now + 10**8, 10**7))
    dates = read_dates(pd.Series(range(now, now - 10**8, -(10**7))))
    assert not np.isnat(dates.starts).any()
    assert "If SAS wrote them" in dates.notes[-1]


def test_a_placeholder_far_in_the_future_is_left_out():
    dates = read_dates(pd.Series(["2020", "2021-03-04", "9999-12-31"]))
    assert np.isnat(dates.starts).tolist() == [False, False, True]
    assert dates.precisions[:2].tolist() == [YEAR, DAY]
    assert "future, such as '9999-12-31': 1 row" in dates.notes[0]
    assert starts() == []
    assert starts(None) == ["NaT"]


def test_rows_with_no_date_are_counted():
    dates = read_dates(pd.Series(["2020", None, " ", "N/A", "2021-02-30", "2021"]))
    assert np.isnat(dates.starts).tolist() == [False, True, True, True, True, False]
    assert "no date: 3 rows" in dates.notes[0]
    assert "'2021-02-30': 1 row" in dates.notes[1]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text("0123456789-/.: TQWmare+", max_size=24))
def test_any_text_is_a_date_or_is_refused(text):
    try:
        assert len(starts(text, "2024")) == 2
    except UserError as error:
        assert re.search("date_order=|Write the", str(error))  # noqa: PT017 (it names a remedy)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(PAST, st.sampled_from(["hour", "week", "quarter", 5, 25]))
def test_a_time_lies_in_its_bin(time, name):
    period, times = named_period(name), read_dates(pd.Series([time.isoformat()])).starts
    assert period.starts(times) <= times < period.starts(times) + period.length


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("hour", "2024-08-15 09:00"),
        ("week", "2024-08-12"),
        ("Months", "2024-08"),
        ("quarter", "2024-Q3"),
        ("year", "2024"),
        ("5 years", "2020-2024"),
        ("decade", "2020-2029"),
    ],
)
def test_labels(name, label):
    period = named_period(name)
    assert period.label(period.starts(np.array(["2024-08-15T09"], "datetime64[h]"))[0]) == label


@pytest.mark.parametrize(
    ("values", "name"),
    [
        (range(1900, 2026), "decade"),
        ([*range(1900, 2026)] * 2, "5 years"),
        ([2020, 2021, 2022] * 500, "year"),
        (["2020-01-01", "2021-01-01"] * 500, "year"),
        (pd.date_range("2023-01-01", "2024-12-31"), "month"),
        ([*pd.date_range("2023-01-01", "2024-12-31"), "0224-01-01"], "month"),
        (pd.date_range("2024-03-01", periods=500, freq="h"), "day"),
    ],
)
def test_the_period_suits_the_dates(values, name):
    assert choose_period(*read_dates(pd.Series(list(values)))[:2]).name == name
