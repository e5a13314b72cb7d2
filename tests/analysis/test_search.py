"""Documents like a given one, and a theme's best documents."""

from dataclasses import replace

import pandas as pd
import pytest

from convpgds.analysis import frames
from convpgds.analysis.search import matching_themes
from convpgds.errors import UserError
from tests.analysis.subjects import articles, model, theme_of

TABLE = articles(40, seed=2).set_index("id")


def test_a_near_copy_comes_first_then_its_subject_and_never_itself():
    texts = pd.concat([TABLE["text"], pd.Series({"near": TABLE["text"].iloc[0] + " And seaba."})])
    found = model().similar(texts.iloc[0], texts, n=8)
    assert found["id"][0] == "near"
    assert texts.index[0] not in set(found["id"])
    assert TABLE["subject"][found["id"][1:]].eq("sea").all()
    assert found["similarity"].is_monotonic_decreasing
    assert found["similarity"].between(0, 1).all()


def test_a_themes_best_documents_are_of_its_subject_and_not_mere_scraps():
    fitted = model().edit(names={theme_of(model())["law"]: "Courts"})
    texts = pd.concat([TABLE["text"], pd.Series({"scrap": "Lawba.", "blank": None})])
    found = fitted.best_documents("courts", texts, n=5)
    assert TABLE["subject"][found["id"]].eq("law").all()
    assert found["text"].tolist() == texts[found["id"]].tolist()
    assert fitted.best_documents("Lawbe", texts, n=5).equals(found)


def test_a_word_or_a_name_takes_every_theme_that_has_it():
    fitted, ids = model(), theme_of(model())
    both = sorted([ids["sea"], ids["art"]])
    war = [{"word": "war", "weight": 0.01}]
    themes = [
        replace(theme, name="Twin", words=theme.words + war) if theme.id in both else theme
        for theme in fitted.predictor_.all_themes
    ]
    fitted.predictor_ = replace(fitted.predictor_, all_themes=themes)
    for given in ("War", "twin"):
        with pytest.warns(UserWarning, match=rf"themes {both[0]} \(Twin\); {both[1]} \(Twin\)"):
            found = fitted.best_documents(given, TABLE["text"], n=20)
        assert TABLE["subject"][found["id"]].value_counts().to_dict() == {"sea": 10, "art": 10}
    with pytest.raises(UserError, match=f"several themes. The ids are {both[0]}, {both[1]}\\.$"):
        fitted.edit(hide=["twin"])
    shown = matching_themes(fitted.edit(hide=both[:1]).predictor_, "war")
    assert [theme.id for theme in shown] == both[1:]


def test_a_word_that_no_theme_lists_finds_the_theme_that_uses_it_and_never_a_stand_in():
    predictor, sea = model().predictor_, theme_of(model())["sea"]
    themes = [replace(theme, words=[]) for theme in predictor.all_themes]
    assert matching_themes(replace(predictor, all_themes=themes), "seaba") == [themes[sea]]
    for each in (themes, predictor.all_themes):
        hiding = [replace(theme, hidden=theme.id == sea) for theme in each]
        with pytest.raises(UserError, match=f"Theme {sea} is hidden"):
            matching_themes(replace(predictor, all_themes=hiding), "seaba")


def test_chunks_change_nothing(monkeypatch):
    def search():
        texts = TABLE["text"].tolist()
        return model().similar(texts[0], iter(texts), 5), model().best_documents(0, texts, 5)

    whole = search()
    monkeypatch.setattr(frames, "DOCUMENTS_IN_A_CHUNK", 7)
    for one, other in zip(whole, search(), strict=True):
        pd.testing.assert_frame_equal(one, other)


def test_refusals():
    with pytest.raises(UserError, match="no word that the model knows"):
        model().similar("qqq", TABLE["text"])
    with pytest.raises(UserError, match="hidden"):
        model().edit(hide=[1]).best_documents(1, TABLE["text"])
    with pytest.raises(UserError, match="The ids are 0, 1, 2, 3"):
        model().best_documents(9, TABLE["text"])
    with pytest.raises(UserError, match="background"):
        model().best_documents("the", TABLE["text"])
    assert model().similar("seaba", []).empty
