"""From draws to answers: matched chains, periods, groups compared and new subjects."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from convpgds import HurdleTucker, UserError
from convpgds.tucker import comparison
from convpgds.tucker.comparison import compare_groups
from convpgds.tucker.example import example_table, planted_state
from convpgds.tucker.matching import match_chains, renumbered
from convpgds.tucker.model import State, dense_rates
from convpgds.tucker.periods import periods_of
from convpgds.tucker.posterior import summarise_factor
from convpgds.tucker.reading import read_tensor
from convpgds.tucker.tensor import hold_out, restored
from convpgds.tucker.trust import cautions
from tests.tucker.test_reading import dense

MODES = ["taxon", "subject", "day"]
HALVES = [np.arange(3), np.arange(3, 6)]


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 99))
def test_chains_are_matched_whatever_their_numbering(seed):
    random, state = np.random.default_rng(seed), planted_state((30, 20, 10), 1000, seed)
    shuffled = renumbered(state, [random.permutation(4) for _ in range(3)])
    np.testing.assert_allclose(dense_rates(shuffled), dense_rates(state))
    stranger = planted_state((30, 20, 10), 1000, seed + 100)
    (same, _), agreement = match_chains([[shuffled], [state], [stranger]], reference=1)
    assert agreement[:2] == pytest.approx([1, 1])
    assert agreement[2] < 0.8
    np.testing.assert_array_equal(same.entries, state.entries)
    np.testing.assert_array_equal(same.factors[0], state.factors[0])


@pytest.mark.parametrize(("allowed", "found"), [(3, [0, 1, 2]), (2, [0, 1])])
def test_small_components_that_differ_are_not_averaged(allowed, found):
    def chain(taxa):
        values = np.array([92.0, 8.0])
        factors = [np.eye(4)[:, taxa[:allowed]], np.ones((1, 1))]
        return [State(factors, np.array([[0, 0], [1, 0]]), values, values)]

    draws, agreement = match_chains([chain([0, 1, 3]), chain([0, 2, 3])], reference=0)
    assert agreement == pytest.approx([1, 0.92])
    means = [each.mean for each in summarise_factor(draws, 0).values()]
    np.testing.assert_array_equal(means, np.eye(4)[found])


@pytest.mark.parametrize(
    ("metrics", "words"),
    [
        ({"diagnostics/r_hat": 1.5}, "R-hat is 1.50"),
        ({"diagnostics/agreement": 0.5}, "agree by 50%"),
        ({"diagnostics/effective_samples": 5}, "only 5 independent"),
        ({"heldout/r_hat": 2}, "have not settled"),
        ({"heldout/coverage": 0.5, "heldout/cells": 100}, "only 50%"),
    ],
)
def test_each_reason_for_distrust_is_given(metrics, words):
    sound = {"diagnostics/r_hat": 1.01, "heldout/coverage": 0.5, "heldout/cells": 2}
    assert cautions(sound) == []
    assert [words in caution for caution in cautions(sound | metrics)] == [True]


def test_chains_that_differ_are_still_checked_for_drift():
    apart = {"diagnostics/agreement": 0.5, "diagnostics/r_hat": 2}
    assert len(cautions(apart | {"diagnostics/within_chain_r_hat": 1.01})) == 1
    assert "R-hat is 1.60" in cautions(apart | {"diagnostics/within_chain_r_hat": 1.6})[1]


def test_time_is_cut_where_it_changes():
    days = np.array([7, 1, 2, 3, 4, 5, 6])
    treated = np.isin(days, [3, 4])
    periods = periods_of(pd.DataFrame({0: 1 - treated, 1: 1 * treated}), days)
    assert [days[period].tolist() for period in periods] == [[1, 2], [3, 4], [5, 6, 7]]


def study(seed=0, subjects=24):
    """Counts [20 taxa, subjects, 6 days] in which subjects differ much, and groups not at all."""
    random = np.random.default_rng(seed)
    logs = random.normal(0, 0.7, (20, subjects, 1)) + random.normal(0, 0.3, (20, subjects, 6))
    return random.poisson(200 * np.exp(logs)).astype(float)


def compared(counts, groups="ab"):
    tensor = read_tensor(counts, modes=MODES)
    members = np.repeat(list(groups), counts.shape[1] // len(groups)).tolist()
    return compare_groups(0, replace(tensor, group=("diet", "subject", members)), "taxon", HALVES)


def test_a_planted_difference_is_found_where_and_when_it_is():
    counts = study()
    counts[5, 16:, 3:] *= 20
    pairs, differences, trajectories = compared(counts, "abc")
    assert pairs["differs"].tolist() == [False, True, True]
    found = differences.query("differs")[["other", "label", "first", "last"]]
    assert found[:2].to_numpy().tolist() == [["c", 5, 3, 5]] * 2
    assert set(found["first"]) == {3}  # other shares fall as this one rises
    assert trajectories.loc[trajectories["share"].idxmax(), ["group", "label"]].tolist() == ["c", 5]

    levels = np.log(counts / counts.sum(axis=0))[5, :, 3:].mean(axis=1)
    welch = stats.ttest_ind(levels[:8], levels[16:], equal_var=False).confidence_interval()
    row = differences.query("differs and group == 'a'").iloc[0]
    assert [row["lower"], row["upper"]] == pytest.approx(np.exp(welch))


def test_groups_that_are_alike_are_seldom_told_apart(monkeypatch):
    monkeypatch.setattr(comparison, "_SHUFFLES", 499)
    found = [compared(study(seed, 12)) for seed in range(20)]
    assert stats.kstest([each.pairs["p"][0] for each in found], "uniform").pvalue > 1e-3
    assert sum(each.differences["differs"].any() for each in found) <= 2
    ratios = pd.concat([each.differences for each in found])
    assert ((ratios["lower"] < 1) & (ratios["upper"] > 1)).mean() == pytest.approx(0.95, abs=0.04)


def test_neither_depth_nor_a_day_that_one_group_lacks_is_a_difference():
    counts = study()
    counts[:10, :, 0] *= 1000
    counts[:, 12:, 0] = np.nan
    counts[:, 12:] *= 50
    assert not compared(counts).pairs["differs"].any()


def test_small_groups_are_said_to_be_too_small():
    assert compared(study(subjects=6)).pairs["too_few"].tolist() == [True]
    assert compared(study(subjects=4)).pairs.empty


@pytest.mark.parametrize("unit", ["cells", "samples"])
def test_groups_are_compared_on_all_counts_held_out_or_not(unit):
    counts = study(subjects=4)
    counts[:, 0, 0], counts[3, :, 2] = 0, np.nan
    tensor = read_tensor(counts, modes=MODES, sample=MODES[1:])
    whole = restored(*hold_out(0, tensor, 0.5, unit, 1000))
    np.testing.assert_array_equal(dense(whole), counts)


@pytest.mark.parametrize(
    "likelihood", ["poisson", pytest.param("negative_binomial", marks=pytest.mark.slow)]
)
def test_a_copy_of_a_subject_is_projected_onto_it(likelihood, caplog):
    table = example_table().query("subject in ['S01', 'S02', 'S03', 'S14', 'S15', 'S16']")
    model = HurdleTucker([4, 2, 2], likelihood=likelihood, warmup=150, sweeps=20, thin=2, chains=1)
    model.fit(table, modes=MODES, sample=MODES[1:], group="diet", depth="total")
    known = model.mixtures("subject")
    new = table.query("subject in ['S02', 'S15'] and day != 3").drop(columns="diet")
    new = pd.concat([new, new.dropna()[:1].assign(taxon="novel")])[::-1]
    placed = model.project(new)
    assert "such as 'novel'" in caplog.text
    means = placed.pivot(index="subject", columns="component", values="mean")
    np.testing.assert_allclose(means, known.loc[means.index], atol=0.1)
    assert placed.groupby("subject")["nearest_group"].first().tolist() == ["plant", "meat"]
    assert (placed["lower"] < placed["upper"]).all()
    pd.testing.assert_frame_equal(model.mixtures("subject"), known)
    with pytest.raises(UserError, match="'S02' has no count"):
        model.project(new.assign(count=0))
