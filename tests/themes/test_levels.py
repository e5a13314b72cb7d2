"""Themes and their subthemes, in every output."""

import json
from copy import copy

import numpy as np
import pandas as pd
import pytest

from convpgds import ConvPGDS
from convpgds.cli.main import main
from convpgds.errors import UserError
from tests.themes.levels import SUBJECTS, TEXTS, two_levels
from tests.themes.test_format import FOLDER

GROUPS = ["early"] * 70 + ["late"] * (len(TEXTS) - 70)


@pytest.fixture(scope="module")
def fitted():
    return two_levels()


@pytest.fixture
def model(fitted):
    return copy(fitted[0])


@pytest.fixture
def ids(fitted):
    return fitted[1]


@pytest.fixture
def run(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("a.ckpt")
    pd.DataFrame({"text": TEXTS, "part": GROUPS}).to_csv("a.csv", index=False)

    def run(command, *settings, ckpt="a.ckpt"):
        assert main([command, f"ckpt={ckpt}", *settings]) == 0

    return run


def test_a_theme_holds_records_like_its_own(model, ids, run, tmp_path):
    run("themes", "out=themes.json")
    themes = json.loads((tmp_path / "themes.json").read_text("utf-8"))
    assert themes == model.themes().to_dict("records")
    inside = [{each["id"] for each in theme["subthemes"]} for theme in themes]
    assert inside == [{ids[s] for t, s in SUBJECTS if t == own} for own in ("food", "sea", "money")]
    for theme in themes:
        for size in ("share", "count"):
            total = sum(each[size] for each in theme["subthemes"])
            assert total == pytest.approx(theme[size], abs=1e-4)
        for each in theme["subthemes"]:
            assert each.keys() == theme.keys()
            assert all(each[part] for part in ("name", "words", "documents", "topics"))


@pytest.mark.parametrize("level", ["theme", "subtheme"])
def test_sizes_agree_with_the_table_of_documents_and_count_copies(model, ids, level):
    table, records = model.documents(TEXTS, f"{level}s"), model.themes(f"{level}s").set_index("id")
    assert table[level].value_counts().to_dict() == records["count"].to_dict()
    shares = table.filter(regex=rf"^{level}_\d").mean()
    np.testing.assert_allclose(shares, records["share"], atol=1e-6)
    assert table[f"{level}_name"][:-2].tolist() == records["name"][table[level][:-2]].tolist()
    assert table[-2:].filter(like="theme").isna().all(axis=None)
    assert (table["subtheme"] == ids["baking"]).sum() == 45


def test_the_subtheme_is_the_heaviest_inside_the_heaviest_theme(model, ids):
    text = "flour oven yeast dough. onions garlic pan. loans debt credit lender mortgage."
    (row,) = model.documents([text], "subthemes").to_dict("records")
    assert row[f"subtheme_{ids['lending']}"] > row[f"subtheme_{ids['baking']}"]
    assert (row["theme"], row["subtheme"]) == (0, ids["baking"])


def test_embed_and_trends_work_on_subthemes_as_python_does(model, ids, run):
    run("embed", "data.path=a.csv", "level=subthemes", "out=e.csv")
    shares = model.transform_themes(TEXTS, level="subthemes")
    assert list(shares) == [f"subtheme_{s}" for s in range(5)]
    np.testing.assert_allclose(pd.read_csv("e.csv")[list(shares)], shares, atol=1e-5)

    run("trends", "data.path=a.csv", "data.group=part", "level=subthemes", "out=t.csv")
    with pytest.warns(UserWarning, match="Left out"):
        trends = model.trends(TEXTS, group=GROUPS, level="subthemes")
    assert list(pd.read_csv("t.csv")) == list(trends)
    np.testing.assert_allclose(pd.read_csv("t.csv")["share"], trends["share"], atol=1e-5)
    fishing = trends[trends["subtheme"] == ids["fishing"]]
    assert fishing["share"].tolist() == pytest.approx([0, 20 / 75], abs=0.03)
    assert set(fishing["theme_name"]) == {model.themes()["name"][1]}
    assert set(model.best_documents("cod", TEXTS, level="subthemes")["id"]) < set(range(100, 120))


def test_the_terminal_lists_counts_and_subthemes(model, ids, run, capsys):
    run("themes")
    printed, names = capsys.readouterr().out, model.themes("subthemes")["name"]
    assert "(documents: 75)" in printed
    assert f"Subthemes: {names[ids['baking']]} 3" in printed


def test_a_model_with_one_level_has_blank_subthemes():
    model = ConvPGDS.load(FOLDER / "gibbs.ckpt")
    table = model.documents(["Simmer the garlic."])
    assert table["theme_name"].notna().all()
    assert table.filter(like="subtheme").isna().all(axis=None)
    with pytest.raises(UserError, match="no subthemes"):
        model.transform_themes(["Simmer the garlic."], level="subthemes")
