"""Themes and their subthemes, in every output."""

import json
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from convpgds import ConvPGDS
from convpgds.cli.main import main
from convpgds.errors import UserError
from convpgds.themes.editing import apply_edits
from convpgds.themes.edits import parse_edits
from convpgds.themes.records import shown
from convpgds.training.updating.changes import format_changes
from tests.reporting.pages import Html
from tests.themes.levels import SUBJECTS, TEXTS, collection, two_levels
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


def test_a_report_counts_its_own_documents_at_both_levels(model, ids):
    themes = {theme["id"]: theme for theme in Html(model.report(TEXTS[30:110]).html).data["themes"]}
    assert [themes[m]["count"] for m in range(3)] == [40, 40, 0]
    sizes = {each["id"]: (each["count"], each["share"]) for each in themes[1]["subthemes"]}
    assert sizes[ids["sailing"]] == pytest.approx((30, 30 / 80), abs=0.01)
    assert sizes[ids["fishing"]] == pytest.approx((10, 10 / 80), abs=0.01)


def test_a_model_with_one_level_has_blank_subthemes():
    model = ConvPGDS.load(FOLDER / "gibbs.ckpt")
    table = model.documents(["Simmer the garlic."])
    assert table["theme_name"].notna().all()
    assert table.filter(like="subtheme").isna().all(axis=None)
    with pytest.raises(UserError, match="no subthemes"):
        model.transform_themes(["Simmer the garlic."], level="subthemes")


def inside(model):
    return {
        t["id"]: [each["id"] for each in t["subthemes"]] for t in model.themes().to_dict("records")
    }


def test_subthemes_are_named_merged_hidden_and_moved_by_a_file(ids, run, tmp_path, capsys):
    baking, frying, sailing, fishing, lending = (ids[name] for _, name in SUBJECTS)
    (tmp_path / "edits.yaml").write_text(
        f"names: {{0: Food}}\nsubthemes:\n  names: {{{fishing}: Fish}}\n  move: {{{fishing}: 0}}\n"
        f"  merge: [[{sailing}, {lending}]]\n  hide: [{frying}]"
    )
    run("edit", "edits=edits.yaml", "out=b.ckpt")
    assert f"Subtheme {fishing} (Fish): moved to theme 0, named." in capsys.readouterr().out
    model = ConvPGDS.load("b.ckpt")
    assert inside(model) == {0: sorted([baking, fishing]), 1: [sailing]}
    assert model.themes()["count"].tolist() == [65, 50]
    assert model.themes()["share"].tolist() == pytest.approx([65 / 115, 50 / 115], abs=0.01)
    table = model.documents(["cod and herring", "loans and debt"])
    assert table[["theme_name", "subtheme_name"]].values[0].tolist() == ["Food", "Fish"]
    assert table[["theme", "subtheme"]].values[1].tolist() == [1, sailing]
    assert frying in inside(model.edit(subthemes={"show": [frying]}))[0]
    assert model.themes()["count"].tolist() == [95, 50]


def test_a_found_name_leaves_with_the_subtheme_that_gave_it(fitted):
    themes = fitted[0].predictor_.all_themes
    large, small = sorted(themes[0].subthemes, key=lambda each: -each.share)

    def name_without(subtheme, name, named=False):
        before = [replace(themes[0], name=name, named=named), *themes[1:]]
        edits = parse_edits({"subthemes": {"move": {subtheme.id: 1}}}, before)
        return apply_edits(before, edits)[0].name

    assert name_without(small, small.name) == large.name
    assert name_without(large, "kitchen") == small.name
    assert name_without(small, "kitchen") == name_without(large, "kitchen", True) == "kitchen"


def test_merged_themes_join_their_subthemes(model, ids):
    before = inside(model)
    model.edit(merge=[[2, 1]], subthemes={"move": {ids["frying"]: 1}})
    assert inside(model) == {0: [ids["baking"]], 2: sorted([*before[1], *before[2], ids["frying"]])}


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"move": {0: 1}}, "Indent it under `subthemes:`"),
        ({"subthemes": [1]}, "no edits of subthemes"),
        ({"subthemes": {"hide": [9]}}, "no subtheme's id"),
        ({"subthemes": {"move": {0: 4}}}, "no theme's id"),
        ({"subthemes": {"move": [0, 1]}}, "such as `12: 3`"),
        ({"subthemes": {"merge": [0, 1], "move": {1: 2}}}, "so move 0"),
        ({"subthemes": {"hide": range(5)}}, "Hide the theme instead"),
    ],
)
def test_a_fault_in_the_edits_of_subthemes_is_named(model, edits, message):
    with pytest.raises(UserError, match=message):
        model.edit(edits)


SUBTHEME = st.integers(0, 4)


@given(
    st.dictionaries(SUBTHEME, st.integers(0, 2), max_size=3),
    st.lists(SUBTHEME, max_size=1),
    st.sampled_from([[], [[0, 1]], [[4, 2, 3]]]),
    st.sampled_from([{}, {"merge": [2, 0]}, {"hide": [1]}]),
)
def test_after_any_edit_a_theme_is_the_sum_of_its_subthemes(fitted, move, hide, merge, outer):
    before = fitted[0].predictor_.all_themes
    given = outer | {"subthemes": {"move": move, "hide": hide, "merge": merge}}
    try:
        themes = apply_edits(before, parse_edits(given, before))
    except UserError:
        return
    filters = sorted(k for theme in themes for each in theme.subthemes for k in each.topics)
    assert filters == sorted(k for theme in before for k in theme.topics)
    assert sum(theme.share for theme in shown(themes)) == pytest.approx(1)
    for theme in themes:
        parts = shown(theme.subthemes)
        assert sorted(theme.topics) == sorted(k for each in parts for k in each.topics)
        assert theme.count == sum(each.count for each in parts)
        assert theme.share == pytest.approx(sum(each.share for each in parts), abs=1e-4)


def test_an_update_keeps_both_levels_and_divides_a_new_theme(model, ids):
    zoo = "keeper cage animals visitors "
    new = {"cats": zoo + "lion tiger claws", "birds": zoo + "parrot owl wings"}
    texts = collection(SUBJECTS | new, [10] * 5 + [35] * 2, seed=1)
    model.edit(subthemes={"names": {ids["fishing"]: "Fish"}, "move": {ids["fishing"]: 0}})
    before, old = inside(model), model.themes("subthemes")
    model.partial_fit(texts)
    assert inside(model) == before | {3: [5, 6]}
    now = model.themes("subthemes")
    assert now["name"][:5].tolist() == old["name"].tolist()
    assert now["count"][:5].tolist() == (old["count"] + 10).tolist()
    np.testing.assert_allclose(now["share"], now["count"] / now["count"].sum(), atol=0.02)
    assert set(model.documents(["lion and tiger", "owl and parrot"])["subtheme"]) == {5, 6}

    changes = model.changes_
    assert changes["subtheme"].fillna(-1).tolist() == [-1] * 4 + list(range(7))
    assert changes["new"].tolist() == (changes["theme"] == 3).tolist()
    assert changes["new_count"][:4].tolist() == [30, 10, 10, 70]
    assert "Fish" in format_changes(changes)
