"""Passages of a fitted model: where they lie, which theme they have, and what edits do to them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from convpgds import ConvPGDS
from convpgds.errors import UserError
from tests.analysis.subjects import KNOWN, article, articles, model, sentence, theme_of


def glued(subjects, seed=0, strays=0.1):
    rng = np.random.default_rng(seed)
    return [article(subject, rng, 5, strays) for subject in subjects]


def test_each_piece_is_a_passage_of_its_theme():
    fitted, pieces = model(), glued(KNOWN)
    table = fitted.passages(pd.Series(["  " + "\r\n\r\n".join(pieces)], [17]))
    assert table["text"].tolist() == pieces
    assert table["theme"].tolist() == [theme_of(fitted)[subject] for subject in KNOWN]
    assert table["id"].eq(17).all()
    assert table["probability"].between(0.9, 1).all()


def test_the_chains_keep_noisy_sentences_with_their_neighbours():
    texts = [" ".join(glued(KNOWN, seed, strays=0.55)) for seed in range(20)]
    chained, apart = (len(model().passages(texts, chains=each)) / 80 for each in (True, False))
    assert chained < 1.3 < 1.6 < apart


ODD = [
    "seaba",
    "lawbe",
    "Artbi",
    "İ",
    "ß",
    "é",
    "e\u0301",
    "😀",
    "海。",
    "<br />",
    "&amp;",
    "“",
    "”",
]
ODD += [". ", "? ", "\r\n", "\n\n", " ", "\t", "\u00a0", "\x00", "-\n", "(", ")", "www.sea.org"]


@settings(max_examples=40)
@given(st.lists(st.lists(st.sampled_from(ODD), max_size=40).map(" ".join), max_size=5))
def test_offsets_point_into_the_original_text_in_order(texts):
    for place, own in model().passages(texts, chains=False).groupby("id"):
        bounds = own[["start", "end"]].to_numpy()
        assert [texts[place][start:end] for start, end in bounds] == own["text"].tolist()
        assert (np.diff(bounds.ravel()) >= 0).all()
        assert (own["start"] < own["end"]).all()


def test_a_document_has_the_same_passages_alone_and_among_others():
    texts = [" ".join(glued(KNOWN, seed, strays=0.5)) for seed in range(3)]
    among = model().passages([texts[0], None, "", "qqq", texts[1], texts[2]])
    assert among["id"].unique().tolist() == [0, 4, 5]
    alone = model().passages([texts[1]]).assign(id=4)
    pd.testing.assert_frame_equal(among.query("id == 4").reset_index(drop=True), alone)


def test_merged_themes_are_one_passage_and_a_hidden_one_leaves_a_gap():
    fitted, pieces = model(), glued(KNOWN)
    sea, law, art, oil = map(theme_of(fitted).get, KNOWN)
    fitted.edit(merge=[[sea, law]], hide=[art], names={sea: "Admiralty"})
    table = fitted.passages([" ".join(pieces)])
    assert table["text"].tolist() == [" ".join(pieces[:2]), pieces[3]]
    assert table["theme"].tolist() == [sea, oil]
    assert table["theme_name"][0] == "Admiralty"


def test_a_planted_succession_has_the_surest_lift():
    rng, fitted = np.random.default_rng(0), model()
    orders = [rng.permutation([["sea", "oil"], ["law"] * 2, ["art"] * 2]) for _ in range(40)]
    orders += [rng.permutation(KNOWN) for _ in range(40)]
    texts = [" ".join(glued(order.ravel(), seed)) for seed, order in enumerate(orders)]
    top = fitted.successions(texts).iloc[0]
    assert (top["theme"], top["next"]) == (theme_of(fitted)["sea"], theme_of(fitted)["oil"])
    assert top["low"] > 1


@pytest.mark.parametrize("method", ["passages", "trends"])
def test_text_past_the_limit_of_tokens_is_not_lost_in_silence(method):
    fitted, rng = model(), np.random.default_rng(0)
    limit = fitted.predictor_.codebook.tokenizer.max_tokens
    with pytest.warns(UserWarning, match=f"first {limit:,} tokens count in 1 row"):
        getattr(fitted, method)([" ".join([sentence("sea", rng)] * (limit // 5))])


@pytest.mark.slow
def test_a_model_without_themes_says_how_to_get_them():
    texts = articles(20)["text"]
    plain = ConvPGDS(4, inference="gibbs", max_steps=2).fit(texts)
    for ask in (plain.passages, plain.trends, lambda texts: plain.best_documents(0, texts)):
        with pytest.raises(UserError, match="no themes"):
            ask(texts)
    assert len(plain.similar(texts[0], texts, 3)) == 3
