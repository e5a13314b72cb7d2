"""Going on from a fitted model: what stays, what is added, and what must not be."""

import numpy as np
import pytest
import torch

from convpgds import ConvPGDS
from convpgds.errors import UserError
from convpgds.training.updating import learning
from tests.analysis.subjects import KNOWN, SUBJECTS, articles, model, theme_of

OLD, SAME, MORE = articles(160), articles(80, seed=1), articles(80, SUBJECTS, seed=1)


def heaviest(fitted, table):
    return fitted.transform_themes(table["text"]).idxmax(axis=1).str[len("theme_") :].astype(int)


def test_a_new_subject_becomes_a_theme_and_the_old_ones_stay():
    old = model()
    tensors = {name: each.clone() for name, each in old.predictor_.model.state_dict().items()}
    new = model().partial_fit(MORE["text"])
    assert theme_of(new) == theme_of(old) | {"zoo": 4}
    assert new.themes()["name"][:4].equals(old.themes()["name"])
    assert new.themes()["share"].sum() == pytest.approx(1)
    assert heaviest(new, OLD).equals(heaviest(old, OLD))
    unseen = articles(50, SUBJECTS, seed=2)
    assert heaviest(new, unseen).equals(unseen["subject"].map(theme_of(new)))
    assert new.passages(unseen["text"][4:5])["theme"].tolist() == [4]

    words = old.predictor_.codebook.words
    assert new.predictor_.codebook.words[: len(words)] == words
    changes = new.changes_[new.changes_["subtheme"].isna()]
    assert changes["new"].tolist() == [False] * 4 + [True]
    assert new.changes_["new"].equals(new.changes_["theme"] == 4)
    assert changes["new_share"].tolist() == pytest.approx([0.2] * 5, abs=0.03)
    for name, each in old.predictor_.model.state_dict().items():
        assert torch.equal(each, tensors[name])


def test_more_of_the_same_adds_no_theme_however_its_mixture_shifts():
    for table in (SAME, articles(80, ["sea"], seed=1), SAME[:1]):
        changes = model().partial_fit(table["text"]).changes_
        assert not changes["new"].any()
        assert changes["drift"].max() < 0.15


def test_new_text_that_is_all_one_new_subject_becomes_a_theme():
    new = model().partial_fit(articles(40, ["zoo"], seed=1)["text"])
    assert theme_of(new) == theme_of(model()) | {"zoo": 4}


def test_a_new_word_joins_the_theme_that_it_comes_with():
    texts = SAME["text"].str.replace("seabe", "kraken")
    texts = texts.where(SAME["subject"] == "sea", SAME["text"])
    new = model().partial_fit(texts)
    sea = theme_of(model())["sea"]
    assert new.transform_themes(["The kraken."])[f"theme_{sea}"][0] > 0.8
    assert not new.changes_["new"].any()


def test_limits_on_themes_and_words_hold():
    n_words = len(model().predictor_.codebook.words)
    new = model().partial_fit(MORE["text"], new_themes=0, new_words=3)
    assert (len(new.themes()), len(new.predictor_.codebook.words)) == (4, n_words + 3)


def test_edits_last_through_two_updates_and_a_checkpoint(tmp_path):
    sea, law, art, _ = map(theme_of(model()).get, KNOWN)
    fitted = model().edit(merge=[[sea, law]], hide=[art], names={sea: "Admiralty"})
    names = dict(fitted.themes()[["id", "name"]].values)
    fitted.partial_fit(MORE["text"]).save(tmp_path / "june.ckpt")
    later = ConvPGDS.load(tmp_path / "june.ckpt").partial_fit(articles(60, SUBJECTS, 2)["text"])
    assert later.themes()["id"].tolist() == [*names, 4]
    assert dict(later.themes()[["id", "name"]].values[:2]) == names
    assert heaviest(later.edit(show=[art]), articles(4, ["art"])).eq(art).all()


def test_stages_learn_what_one_pass_does(monkeypatch):
    def shares():
        return model().partial_fit(MORE["text"]).transform_themes(MORE["text"]).to_numpy()

    whole = shares()
    assert np.array_equal(whole, shares())
    monkeypatch.setattr(learning, "STAGE_TOKENS", 1_000)
    assert abs(shares() - whole).mean() < 0.01


@pytest.mark.parametrize("texts", [[], ["", None], ["qqq"]])
def test_text_with_nothing_to_learn_is_refused_and_loses_nothing(texts):
    fitted = model()
    before = fitted.predictor_
    with pytest.raises(UserError, match=r"empty|no word"):
        fitted.partial_fit(texts)
    assert fitted.predictor_ is before


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        {"n_themes": 4, "inference": "hybrid", "max_steps": 60},
        {"n_themes": 4, "loss": "unsupervised", "model": "cpfa"},
        {"filters": 12, "inference": "hybrid", "max_steps": 60},
        {"filters": 12, "inference": "sgmcmc", "max_steps": 60},
    ],
)
def test_a_classifier_keeps_its_answers(arguments):
    fitted = ConvPGDS(**arguments).partial_fit(OLD["text"], OLD["subject"])
    before = fitted.predict(SAME["text"])
    with pytest.warns(UserWarning, match="leaves the classifier"):
        fitted.partial_fit(MORE["text"], MORE["subject"])
    assert (fitted.predict(SAME["text"]) == before).mean() > 0.9
    if "n_themes" in arguments:
        assert heaviest(fitted, articles(10, ["zoo"], 2)).eq(4).all()
