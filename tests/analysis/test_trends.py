"""Shares by time and group: their tables, and how often their intervals are right."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kruskal
from scoring.trends import coverage

from convpgds.analysis import trends as module
from convpgds.analysis.trends import THE_REST, Shares, trends
from convpgds.errors import UserError

SKEWED = np.array([0.6, 0.2, 0.1, 0.05, 0.05])  # most documents have almost none of most themes


def shares_of(means, variance=0.0, densities=0.3):
    means = pd.DataFrame(means).rename(columns=lambda m: 2 * m)  # ids need not be contiguous
    return Shares(means, means * 0 + variance, pd.Series(densities, means.index))


def draw(n, prior=SKEWED, seed=0):
    return np.random.default_rng(seed).dirichlet(prior, n)


@pytest.mark.parametrize(("size", "most"), [(1, 1), (5, 1), (30, 0.99), (200, 0.975)])
def test_intervals_cover_the_true_share(size, most):
    bins = 800
    years = 1000 + np.arange(bins).repeat(size)
    table = trends(shares_of(draw(bins * size)), times=years, period="year").table
    truth = SKEWED[table["theme"] // 2]
    covered = ((table["low"] <= truth) & (truth <= table["high"])).groupby(table["theme"]).mean()
    least = 0.95 if size > 1 else 0.92  # a lone document that is rich in a rare theme misleads
    assert covered.min() > least - 3 * np.sqrt(0.05 * 0.95 / bins)
    assert covered.mean() <= most


def test_intervals_cover_the_true_difference():
    bins, size, other = 500, 100, SKEWED[::-1]
    shares = shares_of(np.vstack([draw(bins * size), draw(bins * size, other, seed=1)]))
    years, groups = np.tile(1000 + np.arange(bins), 2 * size), np.repeat(["a", "b"], bins * size)
    table = trends(shares, times=years, groups=groups, period="year").differences
    truth = (SKEWED - other)[table["theme"] // 2]
    covered = ((table["low"] <= truth) & (truth <= table["high"])).mean()
    assert 0.95 - 3 * np.sqrt(0.05 * 0.95 / bins) < covered < 0.98


def test_a_trend_is_found_and_a_shuffled_date_shows_none():
    shares = shares_of(np.vstack([draw(300), draw(300, SKEWED[[4, 1, 2, 3, 0]], seed=1)]))
    years, rng = np.arange(2000, 2012).repeat(50), np.random.default_rng(0)
    assert (trends(shares, times=years).tests["time"] < 0.05).tolist() == [1, 0, 0, 0, 1]
    results = [trends(shares, times=rng.permutation(years)) for _ in range(30)]
    table = pd.concat([result.table for result in results])
    overall = shares.means.mean()[table["theme"]].to_numpy()
    assert ((overall < table["low"]) | (table["high"] < overall)).mean() < 0.05
    assert sum(result.tests["time"].min() < 0.05 for result in results) <= 5  # of 1.5 expected


def test_with_one_column_the_test_is_kruskal_and_walliss():
    means, groups = draw(90, np.ones(3)).clip(0.02), np.arange(90) ** 2 % 7
    means[groups == 0] += 0.2
    plain = kruskal(*(means[groups == each] for each in set(groups))).pvalue
    tests = trends(shares_of(means), groups=groups).tests
    assert tests["group"].tolist() == pytest.approx((3 * plain).clip(max=1))
    assert plain.min() < 0.1
    assert tests["time"].eq(1).all()


def test_a_group_does_not_differ_through_its_era_alone():
    years, rng, alarms = np.arange(2000, 2006).repeat(50), np.random.default_rng(0), 0
    for seed in range(40):
        means = np.vstack([draw(150, seed=seed), draw(150, SKEWED[::-1], seed=100 + seed)])
        groups = rng.random(300) < np.where(years < 2003, 0.15, 0.85)
        tests = trends(shares_of(means), times=years, groups=groups).tests
        assert tests["time"].min() < 0.05
        alarms += tests["group"].min() < 0.05
    assert alarms <= 6  # of 2 expected
    assert trends(shares_of(means), groups=groups).tests["group"].min() < 0.05
    means[groups, 2] += 0.2
    assert trends(shares_of(means), times=years, groups=groups).tests["group"][4] < 0.05
    apart = trends(shares_of(means), times=years, groups=years // 3).tests
    assert apart["group"].eq(1).all()  # no year holds two groups


def test_dates_in_one_bin_are_said_to_show_no_trend():
    shares = shares_of(draw(2))
    (note,) = trends(shares, times=["2023-01", "2023-05"], period="year").notes
    assert "falls in 2023," in note
    assert "falls in 2023," in trends(shares, times=[2023] * 2, groups=["a", "b"]).notes[0]


def test_a_lone_document_and_a_doubtful_model_widen_the_interval():
    def widths(means, variance, groups):
        table = trends(shares_of(means, variance), groups=groups).table
        return (table["high"] - table["low"]).groupby(table["group"])

    groups = ["lone"] + ["many"] * 400
    sure, doubtful = (widths(draw(401), variance, groups) for variance in (0, 0.02))
    assert sure.min()["lone"] > 0.5 > 0.1 > sure.max()["many"]
    assert doubtful.min()["many"] > 1.2 * sure.min()["many"]
    assert widths(draw(1), 0, ["only"]).min()["only"] > 0.5


def test_an_interval_allows_for_a_theme_that_loses_more_words_to_the_background():
    truth, densities = draw(20_000), np.array([0.2, 0.4, 0.4, 0.4, 0.4])
    seen = truth * densities
    means = seen / seen.sum(1, keepdims=True)
    plain, allowing = (
        trends(shares_of(means, densities=each)).table.iloc[0] for each in (0.3, seen.sum(1))
    )
    assert plain["share"] == allowing["share"] < truth[:, 0].mean() - 0.05
    assert plain["low"] == pytest.approx(allowing["low"])
    assert plain["high"] + 0.04 < allowing["high"] < truth[:, 0].mean() + 0.02


@pytest.mark.slow
def test_intervals_cover_from_text_to_table():
    assert 0.95 - 3 * np.sqrt(0.05 * 0.95 / 200) < coverage(100, seed=0)["covered"] < 0.995


def test_the_table_holds_plain_means_and_counts_what_it_leaves_out():
    means = draw(7)
    means[6] = np.nan
    times = ["2024-02-03", "2024-01-05", "2024-01-20", None, "2024", "2024-02-01", "2024-02-01"]
    groups = pd.Series(["a", "b", " b ", "a", "a", None, "a"], index=range(7, 0, -1))
    result = trends(shares_of(means), times=times, groups=groups, period="month")
    own = result.table.query("theme == 2")
    assert own[["time", "group", "documents"]].values.tolist() == [
        ["2024-01", "b", 2],
        ["2024-02", "a", 1],
    ]
    assert own["share"].tolist() == pytest.approx([means[1:3, 1].mean(), means[0, 1]])
    assert own["end"].tolist() == [pd.Timestamp("2024-02-01"), pd.Timestamp("2024-03-01")]
    for note, cause in zip(result.notes, ["no theme", "no date", "rough", "no group"], strict=True):
        assert cause in note
        assert note.endswith(": 1 row.")
    assert result.differences.empty


def test_many_groups_are_each_compared_with_the_rest():
    means, groups = draw(120), np.arange(120) % 12
    first = trends(shares_of(means), groups=groups).differences.iloc[0]
    assert (first["group"], first["other"]) == ("0", THE_REST)
    expected = means[groups == 0, 0].mean() - means[groups > 0, 0].mean()
    assert first["difference"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"times": [2020]}, "one value for each of the 3"),
        ({"groups": "party"}, "one value for each"),
        ({"times": [None] * 3}, "No document is left.*no date: 3 rows"),
        ({"times": [2020] * 3, "period": "month"}, "too rough"),
        ({"times": [1710527400] * 3}, "one instant.*2024-03-15 18:00"),
        ({"period": "fortnight"}, "period is 'fortnight'"),
        ({"date_order": "us"}, "date_order is 'us'"),
        ({"groups": list("abc")}, "over the limit"),
    ],
)
def test_refusals(arguments, message, monkeypatch):
    monkeypatch.setattr(module, "MAX_ROWS", 10)
    with pytest.raises(UserError, match=message):
        trends(shares_of(draw(3)), **arguments)
