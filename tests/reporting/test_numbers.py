"""A page's corrected percentages and effects are those of their own commands."""

import numpy as np
import pandas as pd
import pytest

from convpgds import ConvPGDS, UserError
from tests.reporting.conftest import FORMULA_GIVEN, refusal, run
from tests.reporting.pages import Html
from tests.reporting.tweets import checked_tweets

NUMBERS = ["share", "low", "high", "counted"]


@pytest.fixture(scope="module")
def data(checked, complaints):
    return Html((complaints.parent / "numbers.html").read_text("utf-8")).data


def test_percentages_are_those_of_prevalence(data, checked, tmp_path):
    run("prevalence", *checked, "data.time=date", "data.group=airline", f"out={tmp_path}/p.csv")
    table = pd.read_csv(tmp_path / "p.csv").fillna({"time": "", "group": ""})
    table, shown = table.set_index(["class", "time", "group"])[NUMBERS], data["percentages"]
    assert (shown["checked"], shown["weighted"]) == (200, True)
    expected = table.loc[[(name, "", "") for name in shown["classes"]]]
    np.testing.assert_allclose(shown["shares"], expected, atol=1e-4)
    time, group = shown["comparisons"]
    for n, name in enumerate(shown["classes"]):
        days = table.loc[[(name, day, "") for day in time["bins"]]]
        airlines = table.loc[[(name, "", airline) for airline in group["bins"]]]
        np.testing.assert_allclose(time["series"][n], days, atol=1e-4)
        np.testing.assert_allclose(group["series"][n], airlines, atol=1e-4)


def test_effects_are_those_of_the_command_and_their_columns_stay_off_the_page(
    data, checked, tmp_path
):
    run("effects", *checked, FORMULA_GIVEN, f"out={tmp_path}/e.csv", f"curves={tmp_path}/c.csv")
    table, numbers = pd.read_csv(tmp_path / "e.csv"), ["theme", "estimate", "low", "high", "p"]
    assert [term["name"] for term in data["effects"]["terms"]] == ["connecting", "s(age)"]
    for term in data["effects"]["terms"]:
        own = table[table["term"] == term["name"]]
        np.testing.assert_allclose(pd.DataFrame(term["rows"])[numbers], own[numbers], atol=1e-5)
    (curves,) = data["effects"]["curves"]
    for theme, own in pd.read_csv(tmp_path / "c.csv").groupby("theme"):
        np.testing.assert_allclose(curves["themes"][str(theme)], own[NUMBERS[:3]], atol=1e-4)
    assert data["corpus"]["columns"] == ["date", "airline"]


def test_the_estimator_shows_the_same(data, complaints):
    model, rows = ConvPGDS.load(complaints / "checkpoints/best.ckpt"), checked_tweets(complaints)
    design = {"formula": "connecting + s(age)", "data": rows, "weight": "weight"}
    columns = {"time": rows["date"], "group": rows["airline"], "sample": rows["sample"]}
    own = Html(
        model.report(rows["text"], rows["label"], **columns, **design, documents=0).html
    ).data
    assert (own["percentages"], own["effects"]) == (data["percentages"], data["effects"])
    with pytest.raises(UserError, match="weight needs"):
        model.report(rows["text"], weight=rows["weight"])


def test_labels_that_were_not_drawn_give_no_percentages(report, complaints, tmp_path, capsys):
    checked_tweets(complaints).assign(sample="").to_csv(tmp_path / "a.csv", index=False)
    ckpt, path = complaints / "checkpoints/best.ckpt", f"data.path={tmp_path / 'a.csv'}"
    data = report(ckpt, path, "documents=0").data
    assert (data["percentages"], data["effects"]) == (None, None)
    given = f"ckpt={ckpt}", path, "data.weight=weight", f"out={tmp_path / 'b.html'}"
    assert "data.weight would have no effect" in refusal(capsys, "report", *given)


def test_explore_shows_effects_and_checks_its_formula_before_it_trains(checked, tmp_path, capsys):
    given = *checked[1:], "model.themes=5", "+trainer.logger=false", f"out={tmp_path / 'run'}"
    assert "Check the formula" in refusal(capsys, "explore", *given, "formula=conecting")
    assert not (tmp_path / "run").exists()
    run("explore", *given, "formula='connecting + s(date)'", "include_text=false")
    effects = Html((tmp_path / "run" / "report.html").read_text("utf-8")).data["effects"]
    assert max(row["estimate"] for row in effects["terms"][0]["rows"]) > 0.15
    assert effects["curves"][0]["bins"][0].startswith("2015-02-1")
    assert "connecting" not in pd.read_csv(tmp_path / "run" / "documents.csv")
