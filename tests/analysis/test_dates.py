"""Dates as people write them, and the bins that they fall in."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from convpgds.analysis.dates import read_dates
from convpgds.analysis.periods import choose_period, named_period
from convpgds.errors import UserError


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
    ],
)
def test_doubt_gets_a_message(values, message):
    with pytest.raises(UserError, match=message):
        starts(*values)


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
        assert "date_order" in str(error)  # noqa: PT017


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.datetimes(datetime(1000, 1, 1)), st.sampled_from(["hour", "week", "quarter", 5, 25]))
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
