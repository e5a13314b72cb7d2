"""Each component's reliability, and the page as its reader meets it."""

import json
import re
from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from convpgds import HurdleTucker
from convpgds.report.tucker import charts
from convpgds.report.tucker.page import write_report
from convpgds.report.tucker.verdicts import verdicts
from convpgds.report.tucker.wording import answers, plural, when
from convpgds.tucker.comparison import compare_groups
from convpgds.tucker.example import planted_state
from convpgds.tucker.matching import renumbered
from convpgds.tucker.reading import read_tensor
from convpgds.tucker.reliability import overlaps
from convpgds.tucker.results import Results
from tests.tucker.test_findings import HALVES, MODES, study

QUICK = {"likelihood": "poisson", "warmup": 4, "sweeps": 4}
SOUND = {"diagnostics/agreement": 0.95, "diagnostics/r_hat": 1.01, "heldout/coverage": 0.9}
SOUND |= {"heldout/cells": 1000}


@pytest.fixture(scope="module")
def divided():
    """Four chains with the same components, but for the heaviest taxon's, which two replace."""
    model = HurdleTucker(4, heldout=0.1, **QUICK).fit(study(), modes=MODES)
    truth, random = planted_state((20, 24, 6), 1000), np.random.default_rng(0)
    heaviest = np.bincount(truth.entries[:, 0], truth.values).argmax()
    for number, chain in enumerate(model.fit_.chains):
        taxa = truth.factors[0].copy()
        taxa[:, heaviest] = np.roll(taxa[:, heaviest], max(number - 1, 0))
        state = replace(truth, factors=[taxa, *truth.factors[1:]])
        chain.draws = [renumbered(state, [random.permutation(4) for _ in MODES])]
        chain.trace = [(-number - sweep % 2, 5, 0) for sweep in range(8)]
    return model


def test_each_component_has_its_own_reliability(divided):
    table = divided.components()
    taxa = table.query("mode == 'taxon'")
    assert taxa["found_in"].tolist() == [4, 4, 4, 2]
    assert taxa["share"].argmax() == 3
    assert table["repeats"].sum() == 11
    assert table.query("repeats")["likeness"].to_numpy() == pytest.approx(1)
    assert taxa["likeness"].iloc[3] < 0.5
    assert any("repeating: 11; sizeable and not: 1" in warning for warning in divided.warnings())


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 99))
def test_one_component_is_the_partner_of_only_one(seed):
    columns = np.random.default_rng(seed).dirichlet(np.ones(8), 3)
    assert overlaps(columns, columns[::-1]) == pytest.approx(1)
    assert sorted(overlaps(columns[[0, 0]], columns[:1])) == pytest.approx([0, 1])


def test_the_page_concludes_and_marks_what_fails(divided, tmp_path):
    results = Results.of(divided.fit_, SOUND | {"diagnostics/r_hat": 1.7})
    odd = results.components.query("not repeats")["component"].item()
    refused = [each.what for each in verdicts(results) if not each.may_report]
    assert refused[0] == f"Pattern {odd} of taxon."
    assert ["intervals" in what for what in refused] == [False, True]
    assert sum(not each.may_report for each in verdicts(replace(results, metrics=SOUND))) == 1

    write_report(tmp_path / "page.html", results)
    page = (tmp_path / "page.html").read_text("utf-8")
    assert re.findall(r"<b>([^<]*)</b><strong[^>]*>Fails: ([^<]*)", page) == [
        ("1.70", "needs 1.20 or less")
    ]
    assert re.findall(r'aria-label="Pattern (\d) of taxon"', page)[3] == str(odd)


def test_one_chain_vouches_for_no_pattern():
    model = HurdleTucker(2, chains=1, **QUICK).fit(study())
    assert not model.components()["repeats"].any()
    assert [each.may_report for each in verdicts(Results.of(model.fit_, SOUND))] == [False]


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    """Taxa 1-8 and 11 are higher in a. Taxon 9 is in b, and then absent from a; 10 changes side."""
    counts = study()
    counts[0] = 10**6
    counts[1:9, :12] *= 100
    counts[11, :12, :3] *= 20
    counts[11, :12, 3:] *= 1000
    counts[9, 12:] *= 10
    counts[9, :12, 3:] = 0
    counts[10, :12, :3] *= 10
    counts[10, 12:, 3:] *= 10
    tensor = replace(read_tensor(counts, modes=MODES), group=("diet", "subject", sorted("ab" * 12)))
    results = Results.of(HurdleTucker(2, chains=1, **QUICK).fit(tensor).fit_, {})
    results = replace(results, comparison=compare_groups(0, tensor, "taxon", HALVES))
    write_report(path := tmp_path_factory.mktemp("page") / "page.html", results)
    return results, path.read_text("utf-8")


def saved(page, name):
    rows = re.search(rf'aria-label="{name}" data-rows="([^"]*)"', page)[1]
    header, *rows = json.loads(unescape(rows))
    return pd.DataFrame(rows, columns=header)


def test_the_counts_add_up_and_a_short_list_says_so(compared):
    detail = answers(compared[0])[0].detail
    number, tallies = re.match(r"They differ in (\d+) taxa: ([^.]*)", detail).groups()
    sides = {side: int(n) for n, side in re.findall(r"(\d+) higher in (\w+)", tallies)}
    assert (number, sides) == ("11", {"a": 9, "b": 1, "each": 1})
    assert ") and 6 more." in detail


def test_a_ratio_stands_beside_its_own_period(compared):
    rows = re.search(r'title="11">.*?</tbody>', compared[1], re.DOTALL)[0]
    early, late = re.findall(r'When">([^<]*).*?<b>([\d,]+)', rows, re.DOTALL)
    assert (early[0], late[0]) == ("day 0 to 2", "day 3 to 5")
    assert int(late[1].replace(",", "")) / int(early[1]) == pytest.approx(50, rel=0.4)


@pytest.mark.parametrize(
    ("days", "words"), [(["1", "7"], "day 1 to 7"), (["baseline", "Day 7"], "baseline to Day 7")]
)
def test_a_period_names_its_time_once(days, words):
    table = pd.DataFrame({"taxon": "a", "day": days, "count": 1})
    assert when(read_tensor(table, modes=["taxon", "day"]), [days]) == words


def test_plurals():
    names = ["mouse", "Genus", "Taxon", "family", "species", "subject"]
    assert [*map(plural, names)] == ["mice", "Genera", "Taxa", "families", "species", "subjects"]


def test_a_saved_table_has_every_row_as_numbers(compared):
    table = saved(compared[1], "a against b")
    assert len(table) == compared[0].comparison.differences["differs"].sum() == 22
    assert (table["ratio"] > table["lower"]).all()
    assert table["ratio"].to_numpy() == pytest.approx(table["share"] / table["other_share"], 1e-4)
    assert table.query("other_detected == 0")[["label", "higher_in"]].values.tolist() == [[9, "b"]]
    assert len(saved(compared[1], r"Pattern \d of taxon")) == 20


def test_a_chart_stands_alone_and_draws_nothing_as_measured_that_was_not(compared):
    drawing = re.search(r'<svg[^>]*aria-label="9".*?</svg>', compared[1], re.DOTALL)[0]
    texts = set(re.findall(r">([^<]*)</text>", drawing))
    assert {"9", "day", "Share of a sample (log)", "a", "b", "not seen"} <= texts
    assert drawing.count('class="hollow"') == 3
    values = saved(compared[1], "9")
    assert values["share"].isna().tolist() == [False] * 3 + [True] * 3 + [False] * 6


def test_both_sides_get_a_chart(compared, tmp_path, monkeypatch):
    monkeypatch.setattr("convpgds.report.tucker.page._MOST_CURVES", 2)
    write_report(tmp_path / "page.html", compared[0])
    drawn = re.findall(
        r'role="img" aria-label="(\d+)"', (tmp_path / "page.html").read_text("utf-8")
    )
    assert [label in ("9", "10") for label in drawn] == [False, True]


def test_a_band_that_leaves_the_chart_is_marked():
    rows = pd.DataFrame({"time": [1, 2], "lower": [0.005, 1e-9], "share": 0.01, "upper": 0.02})
    rows = rows.assign(group="a", label="x", subjects=3, detected=3)
    chart = charts.courses("day", pd.Series([1.0, 2.0], [1, 2]), rows, {"a": 0})
    assert chart.series[0].cuts == [(chart.series[0].marks[1].x, charts.BOTTOM, 1)]
    assert "Arrow" in chart.notes[0]
