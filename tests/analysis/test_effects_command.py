"""`effects` through a model: the command, the method, several chains, and the guide's walk."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from convpgds import ConvPGDS, UserError
from tests.analysis.subjects import articles, model, theme_of
from tests.reporting.conftest import refusal, run

ROOT = Path(__file__).parents[2]
GIVEN = "effects", "ckpt=model.ckpt", "data.path=news.csv"
TABLE = articles(120, seed=1).rename(columns={"desk": "Rédaction du jour"})
TABLE["weight"], TABLE["author"] = 1 + np.arange(120) % 3 / 2, np.arange(120) // 3
TABLE["date"] = (np.datetime64("2024-01-01") + np.arange(120)).astype(str)
FORMULA = "Rédaction du jour + s(date, 3)"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model().save("model.ckpt")
    TABLE.to_csv("news.csv", index=False, sep=";", decimal=",")


def test_the_command_gives_the_methods_tables_and_says_what_it_found(capsys):
    design = "data.weight=weight", "data.cluster=author"
    run(*GIVEN, f"formula={FORMULA}", *design, "out=e.parquet", "curves=c.parquet", "figure=e.svg")
    printed, table = capsys.readouterr().out, pd.read_parquet("e.parquet")
    asked = TABLE["text"], FORMULA, TABLE
    expected = model().effects(*asked, weight="weight", cluster=TABLE["author"])
    pd.testing.assert_frame_equal(table, expected, check_dtype=False)
    curves = model().effect_curves(*asked, weight=TABLE["weight"], cluster="author")
    pd.testing.assert_frame_equal(pd.read_parquet("c.parquet"), curves, check_dtype=False)

    assert list(table)[:7] == ["theme", "theme_name", "term", "estimate", "low", "high", "p"]
    sea = table.set_index(["theme", "term"]).loc[
        theme_of(model())["sea"], "Rédaction du jour[home]"
    ]
    assert sea["low"] < 0.5 < sea["high"]
    assert "points higher where Rédaction du jour is home than where it is abroad" in sea["finding"]
    assert sea["finding"] in printed
    assert printed.count("(95%: ") == (table["p"] < 0.05).sum() == 4
    assert "From 120 documents in 40 clusters" in printed
    assert "along s(date)" in Path("e.svg").read_text("utf-8")


def test_curves_along_dates_and_numbers_share_a_file():
    run(*GIVEN, "formula=s(date) + s(weight)", "out=e.csv", "curves=c.parquet")
    firsts = pd.read_parquet("c.parquet").groupby("term")["x"].first()
    assert (firsts["s(date)"][:10], firsts["s(weight)"]) == ("2024-01-01", "1.0")


def test_a_workbook_with_numbers_as_text_and_a_blank_answer(capsys):
    table = TABLE.assign(text=TABLE["text"].mask(TABLE.index < 2))
    table.astype({"weight": str}).to_excel("news.xlsx", index=False)
    run(*GIVEN[:2], "data.path=news.xlsx", "formula=weight", "out=e.csv")
    printed = capsys.readouterr()
    assert "no theme: 2 rows" in printed.err
    assert "No effect is larger than chance" in printed.out
    with pytest.warns(UserWarning, match="no theme: 2 rows"):
        expected = model().effects(table["text"], "weight", {"weight": TABLE["weight"]})
    np.testing.assert_allclose(pd.read_csv("e.csv")["estimate"], expected["estimate"])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["formula=sex"], "no column 'sex'. Its columns are 'id', 'text'"),
        (["formula=print('ran')"], "Cannot read the formula"),
        (["formula=year", "data.weight=subject"], "data.weight has 'sea'"),
        (["formula=year", "data.group=subject"], "Put the column in the formula"),
        (["formula=year", "curves=c.csv"], "need a smooth term"),
        ([], "Give formula="),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(given, message, capsys):
    assert message in refusal(capsys, *GIVEN, *given, "out=e.csv")
    assert not Path("e.csv").exists()


@pytest.mark.parametrize("groups", ["[year,subject]", "year,subject", "year + subject", "share"])
def test_the_trends_command_points_here(groups, capsys):
    TABLE.assign(share=TABLE["author"] % 7 / 6).to_csv("news.csv", index=False)
    assert "`effects`" in refusal(capsys, "trends", *GIVEN[1:], f"data.group={groups}", "out=t.csv")


def test_data_must_line_up_with_the_texts():
    for data, message in ((TABLE[::-1], "different orders"), (TABLE[1:], "119 rows"), (3, "dict")):
        with pytest.raises(UserError, match=message):
            model().effects(TABLE["text"], "year", data)


@pytest.mark.slow
def test_chains_travel_with_the_checkpoint_and_its_edits(capsys):
    sizes = "model.themes=4", "model.subthemes=8", "inference.chains=3"
    run("explore", "data.path=news.csv", *sizes, "out=run")
    fitted = ConvPGDS.load("run/checkpoints/best.ckpt")
    ids = theme_of(fitted)
    fitted.edit(merge=[[ids["sea"], ids["law"]]]).save("model.ckpt", overwrite=True)
    run(*GIVEN, "formula=Rédaction du jour", "out=e.csv")
    table = pd.read_csv("e.csv")
    assert capsys.readouterr().out.count("It holds in all 3 chains.") == len(table) == 3
    np.testing.assert_allclose(table["estimate_3"], table["estimate"], atol=0.1)
    assert not table["estimate_3"].equals(table["estimate"])

    finer = fitted.effects(TABLE["text"], "Rédaction du jour", TABLE, level="subthemes")
    assert finer["subtheme"].tolist() == fitted.themes("subthemes")["id"].tolist()
    np.testing.assert_allclose(
        finer.groupby("theme")["estimate"].sum(), table["estimate"], atol=1e-3
    )
    with pytest.warns(UserWarning, match="holds one of its run's chains"):
        assert "chains" not in fitted.partial_fit(TABLE["text"]).effects(
            TABLE["text"], "year", TABLE
        )


@pytest.mark.slow
def test_the_guides_experiment_finds_what_was_planted(capsys):
    """Answers this short need an encoder. Noisy vectors of their subjects stand in for one."""
    answers = pd.read_csv(ROOT / "examples/rail_survey.csv").dropna(subset="text")
    subjects = pd.get_dummies(answers["label"], dummy_na=True).to_numpy()
    noise = np.random.default_rng(0).normal(0, 0.1, (len(answers), 32))
    vectors = (subjects @ np.eye(subjects.shape[1], 32) + noise).tolist()
    people = pd.read_csv(ROOT / "examples/rail_experiment.csv")
    people["vector"] = people["text"].map(dict(zip(answers["text"], vectors, strict=True)))
    Path("examples").mkdir()
    people.to_csv("examples/rail_experiment.csv", index=False)
    guide = (ROOT / "docs" / "guide.md").read_text("utf-8")
    walk = guide.partition("## From an experiment to its effect")[2].partition("\n## ")[0]
    for code in re.findall(r"^```sh\n(.*?)^```", walk, re.M | re.S):
        for line in code.replace("\\\n", " ").splitlines():
            run(*shlex.split(line.removeprefix("convpgds ")), "data.vectors=vector")
    table = pd.read_csv("effects.csv").dropna(subset="finding")
    top = table[table["term"] == "notice[fare rise]"].nlargest(1, "estimate").iloc[0]
    assert re.search("fare|price|ticket|expensive|cheap", top["theme_name"])
    assert top["low"] < 0.2 < top["high"]
    assert top["finding"] in capsys.readouterr().out
    assert "age" not in set(table["term"])
    assert Path("effects.png").read_bytes().startswith(b"\x89PNG")
