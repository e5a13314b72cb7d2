"""Copies, signatures, non-answers and the order of rows make no theme."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from convpgds import ConvPGDS
from convpgds.analysis.frames import theme_table
from convpgds.errors import UserError
from convpgds.features.copies import find_originals
from convpgds.text import Document, encode
from convpgds.text.boilerplate import Boilerplate, _hash, find_boilerplate
from convpgds.text.non_answers import is_non_answer
from tests.themes.texts import ENGLISH, collection, subject_of


def case(name):
    return pd.read_csv(Path(__file__).with_name("cases") / f"{name}.csv", keep_default_na=False)


def fitted(texts, n_themes="auto", *overrides):
    options = ["data.workers=1", *overrides]
    return ConvPGDS(n_themes=n_themes, overrides=options).fit(list(texts))


def table_of(model, texts):
    documents = [Document(str(n), text) for n, text in enumerate(texts)]
    return theme_table(model.predictor_, encode(documents, model.predictor_.codebook))


def assert_themes_are_the_subjects(model, texts, truth):
    pairs = set(zip(table_of(model, texts)["theme"], truth, strict=True))
    assert len(pairs) == len(set(truth)) == len(model.predictor_.themes)


def test_signatures_make_no_theme_and_a_saved_model_skips_them(tmp_path):
    rows = case("signatures")
    fitted(rows.text).save(tmp_path / "model.ckpt")
    model = ConvPGDS.load(tmp_path / "model.ckpt")
    assert_themes_are_the_subjects(model, rows.text, rows.truth)
    words = {each["word"] for theme in model.predictor_.themes for each in theme.words[:10]}
    assert b"meant only for" not in (tmp_path / "model.ckpt").read_bytes().lower()
    assert not words & {"regards", "confidential", "viruses", "northwind", "thanks"}


@pytest.mark.parametrize("handles", [1, 40])
def test_retweets_count_towards_their_subject(handles):
    rows = case("retweets").replace({"truth": {"": "delivery"}})
    texts = [text.replace("acct0", f"acct{n % handles}") for n, text in enumerate(rows.text)]
    model = fitted(texts)
    assert_themes_are_the_subjects(model, texts, rows.truth)
    largest = max(theme.share for theme in model.predictor_.themes)
    assert largest == pytest.approx((rows.truth == "delivery").mean(), abs=0.01)


def test_non_answers_get_no_theme():
    rows = case("non_answers")
    model, blank = fitted(rows.text), rows.truth == ""
    table = table_of(model, [*rows.text[blank], "No sé."])
    assert table["theme"].isna().all()
    assert set(table["status"]) == {"non_answer"}
    assert_themes_are_the_subjects(model, rows.text[~blank], rows.truth[~blank])


@pytest.mark.parametrize("method", [[], ["inference=sgmcmc", "trainer.max_steps=4"]])
def test_the_order_of_rows_changes_nothing(method):
    texts = [*case("row_order").text, "late parcel", "Late parcel!", "LATE PARCEL"]
    first, second = (fitted(rows, "auto", *method) for rows in (texts, texts[::-1]))
    pd.testing.assert_frame_equal(table_of(first, texts), table_of(second, texts), check_exact=True)
    assert first.themes()["name"].tolist() == second.themes()["name"].tolist()


def test_a_word_that_many_people_answer_is_a_theme():
    rare = [f"{a}{b}{c}" for a in "bcdfg" for b in "aeiou" for c in "klm"]
    texts = ["economy"] * 280 + ["war"] * 90 + ["jobs"] * 60 + ["tax"] * 30 + rare
    table = table_of(fitted(texts, 4), texts)
    assert (table["theme"] == table["theme"][0]).sum() == 280
    assert table[f"theme_{table['theme'][0]}"][0] == pytest.approx(1, abs=1e-3)
    assert set(table["status"][-len(rare) :]) == {"no_theme"}


def test_a_document_about_a_hidden_theme_is_blank_however_long():
    texts = [text for text, _ in collection()]
    model = fitted(texts, 3, "evaluation.second_subject=0")
    hidden = int(table_of(model, texts[:1])["theme"][0])
    model.edit(hide=[hidden])
    table = table_of(model, [texts[0], " ".join([*texts[::3], "anchor"]), texts[0] + texts[1]])
    assert table["status"].tolist() == ["no_theme", "no_theme", "ok"]


def test_one_long_document_does_not_take_over_a_theme():
    other = "flight gate crew delay seat luggage pilot ticket boarding airport. " * 500
    model = fitted([*(text for text, _ in collection()), other], 3)
    themes = model.themes().to_dict("records")
    assert {subject_of(theme, ENGLISH) for theme in themes} == set(ENGLISH)


@pytest.mark.parametrize(("text", "cause"), [("n/a", "non-answer"), ("too late", "same text")])
def test_a_column_that_says_one_thing_is_refused_with_the_cause(text, cause):
    with pytest.raises(UserError, match=cause):
        fitted([text] * 50)


def test_a_handful_of_texts_show_no_clear_subjects():
    assert fitted(text for text, _ in collection(n=6)).predictor_.plan.noise


def test_random_words_with_copies_are_noise():
    rng, words = np.random.default_rng(0), [f"w{a}{b}" for a in "abcdefghij" for b in "klmnopqrst"]
    texts = [" ".join(rng.choice(words, 12)) for _ in range(380)]
    with pytest.warns(UserWarning, match="no clear subjects"):
        assert fitted(texts + texts[:2] * 10).predictor_.plan.noise


def test_a_sentence_that_people_also_rephrase_is_no_boilerplate():
    texts = [text for text, _ in collection(n=120)]
    texts[:60:3] = [f"Simmer the onions and garlic. {text}" for text in texts[:60:3]]
    texts[1::4] = [f"{text}\nSent from my phone" for text in texts[1::4]]
    found = find_boilerplate([*texts, *["inflation is too high"] * 30])
    assert len(found.hashes) == 1
    text = "Late.\nSent from my PHONE"
    assert found.strip(text) == "Late.\n" + " " * 18


@given(st.text("ab .:!\n"))
def test_stripping_moves_no_offset(text):
    rest = Boilerplate((_hash(("a",)), _hash(("a", "b")))).strip(text)
    assert all(new in (old, " ") for old, new in zip(text, rest, strict=True))
    assert bool(rest.strip(" .:!\n")) == bool(text.strip(" .:!\n"))


@pytest.mark.parametrize(
    "text",
    ["<DK>", "N/A", "i dont really know//no", "Haven't thought about it", "Weiß nicht.", "不知道"],
)
def test_non_answers_are_known_in_many_spellings(text):
    assert is_non_answer(text)


@pytest.mark.parametrize("text", ["no jobs", "I don't know him", "nothing works", "thanks", ""])
def test_answers_are_not_taken_for_them(text):
    assert not is_non_answer(text)


def test_only_long_texts_that_overlap_in_order_are_near_copies():
    tweet, short = np.arange(1, 25), np.arange(50, 54)
    texts = [tweet, short, np.r_[90, 91, tweet], tweet[::-1], short, tweet[:-2], tweet[:0]]
    assert find_originals(texts).tolist() == [0, 1, 0, 3, 4, 0, 6]
