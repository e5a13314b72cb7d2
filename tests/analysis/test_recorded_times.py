import pytest

from convpgds.analysis.trends import place_in_bins
from convpgds.errors import UserError

TIMES = ["00:00:01", "00:04:59", "00:05:00", "01:12:30"]


def bins(times, period):
    table, name, _ = place_in_bins(len(times), times, None, period, None)
    return table["time"].tolist(), name


def test_times_in_a_recording_fall_in_bins_of_minutes():
    assert bins(TIMES, "5min") == (["00:00", "00:00", "00:05", "01:10"], "5 minutes")
    assert bins([f"00:{minute:02}:30" for minute in range(60)], "auto")[1] == "10 minutes"


@pytest.mark.parametrize(("times", "period"), [(TIMES, "day"), (["2024-03-15"], "5min")])
def test_minutes_and_dates_do_not_mix(times, period):
    with pytest.raises(UserError, match="period=5min"):
        bins(times, period)


def test_a_chats_times_are_dates():
    assert bins(["3/15/24 6:30 PM", "3/16/24 6:30 a. m."], "hour")[0] == [
        "2024-03-15 18:00",
        "2024-03-16 06:00",
    ]
