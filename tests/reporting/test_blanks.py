"""A text of which the model can say nothing gets blanks, and counts towards nothing."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pytorch_lightning import Trainer
from sklearn.linear_model import LogisticRegression

from convpgds import ConvPGDS
from convpgds.lightning import build
from convpgds.text import Document, encode
from convpgds.themes.sizes import with_sizes
from tests.reporting.conftest import SMALL, run
from tests.reporting.pages import Html, awkward_articles

BLANK = ["", "...", "zxqv blorp. Blorp zxqv."]
ARTICLES = awkward_articles()["text"][4:24].tolist()


def corpus_of(predictor, texts):
    return encode([Document(str(j), text) for j, text in enumerate(texts)], predictor.codebook)


@pytest.fixture(scope="module")
def themed(explored):
    return ConvPGDS.load(explored / "checkpoints" / "best.ckpt")


@pytest.fixture(scope="module")
def themeless(themed):
    """`BLANK`, and a text of the background alone."""
    model = themed.predictor_
    word = np.flatnonzero(model.model.globals.background_words[1:])[0] + 1
    return [*BLANK, f"{model.codebook.words[word]} zxqv"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_file_has_blanks_beside_whole_numbers(explored, themeless, tmp_path, suffix):
    pd.DataFrame({"text": [*themeless, ARTICLES[0]]}).to_parquet(tmp_path / "a.parquet")
    files = f"ckpt={explored / 'checkpoints/best.ckpt'}", f"data.path={tmp_path / 'a.parquet'}"
    run("embed", *files, "level=themes", f"out={(out := tmp_path / f'out.{suffix}')}")
    if suffix == "jsonl":
        table = pd.DataFrame(map(json.loads, out.read_text().splitlines()), dtype=object)
    else:
        table = pd.read_csv(out, dtype=str) if suffix == "csv" else pd.read_parquet(out)
    assert table["status"].tolist() == ["empty", "empty", "no_known_words", "no_theme", "ok"]
    assert table[:4].filter(like="theme").isna().all(axis=None)
    assert str(table["theme"][4]) in ("0", "1", "2", "3")


def test_they_add_nothing_to_a_themes_size(themed, themeless):
    def sizes(texts):
        corpus = corpus_of(themed.predictor_, texts)
        model, blocks = themed.predictor_, themed.predictor_.themes_in_blocks(corpus, corpus.test)
        return [theme.share for theme in with_sizes(model.themes, model.model.globals, blocks)]

    def shown(texts):
        return {t["id"]: t["share"] for t in Html(themed.report(texts).html).data["themes"]}

    for measure in (sizes, shown):
        assert measure(ARTICLES[:5] + 9 * themeless) == pytest.approx(measure(ARTICLES[:5]))


def test_they_have_no_theme_passage_or_guess(themed, themeless):
    assert themed.transform_themes(themeless).isna().all(axis=None)
    assert themed.passages(themeless).empty
    guesses = themed.suggest([*themeless, ARTICLES[0]], n=2).set_index("id")["guess"]
    assert guesses.map(bool).to_dict() == {3: False, 4: True}
    assert len(themed.similar(ARTICLES[0], [*themeless, ARTICLES[1]])) == 2


@pytest.mark.parametrize("kind", ["head", "sampled", "multilabel"])
def test_python_gives_none_and_nan_but_a_pipeline_goes_on(checkpoint, table, kind):
    model, texts = ConvPGDS.load(checkpoint(kind)), table["text"][:6].tolist()
    predicted = list(model.predict(texts))
    assert list(model.predict(BLANK + texts)) == [None] * 3 + predicted
    assert np.isnan(model.predict_proba(BLANK)).all()
    assert [each.label for each in model.explain(BLANK)] == [None] * 3
    with pytest.warns(UserWarning, match="no known word: 3"):
        assert model.score(BLANK + texts, predicted[:3] + predicted) == 1
    features = model.transform(BLANK + texts)
    np.testing.assert_allclose(features.sum(1), [0] * 3 + [1] * 6, atol=1e-5)
    assert LogisticRegression().fit(features, [0, 1, 2] * 3).coef_.any()


def test_training_says_how_many_go_unscored(table, tmp_path, capsys):
    rows = table[["text", "label"]].dropna()[:60].assign(split=["train"] * 50 + ["test"] * 10)
    rows.iloc[-1, 0] = BLANK[2]
    rows.to_parquet(tmp_path / "a.parquet")
    size = "inference=sgmcmc", "model.filters=4", "trainer.max_steps=1", "+trainer.logger=false"
    run("train", f"data.path={tmp_path / 'a.parquet'}", *size, f"out={tmp_path / 'run'}")
    name = "test/unscored_no_known_words"
    assert json.loads((tmp_path / "run" / "metrics.json").read_bytes())[name] == 1
    assert [name, "1"] in [line.split() for line in capsys.readouterr().out.splitlines()]


def test_an_export_counts_them_under_no_class(checkpoint, tmp_path):
    texts = [*BLANK, "Heat olive oil. Raise both sails."]
    pd.DataFrame({"text": texts}).to_parquet(tmp_path / "a.parquet")
    files = f"ckpt={checkpoint('head')}", f"data.path={tmp_path / 'a.parquet'}"
    run("export", *files, f"out={tmp_path / 'export'}")
    sentences = pd.read_parquet(tmp_path / "export" / "sentences.parquet")
    assert sentences["sentence"].tolist() == [0, 1, 0, 1]
    assert sentences.iloc[:2, 3:].isna().all(axis=None)
    assert sentences.iloc[2:].notna().all(axis=None)
    assert pd.read_csv(tmp_path / "export" / "filter_pairs.csv")["count"].sum() == 1


def test_a_page_gives_them_no_class_and_no_score(checkpoint):
    texts = [*BLANK, "Heat olive oil, zxqv."]
    page = Html(ConvPGDS.load(checkpoint("head")).report(texts, ["cooking"] * 4).html)
    records = sorted(page.data["documents"], key=lambda record: record["row"])
    assert [("predicted" in each, bool(each["topics"])) for each in records] == (
        [(False, False)] * 3 + [(True, True)]
    )
    assert (page.data["scores"]["counted"], page.data["corpus"]["surveyed"]) == (1, 1)
    assert "4 documents (3 with no known word)" in page.source


def test_lightning_predicts_nan(table, tmp_path):
    rows = pd.concat([table[["text", "label"]][:60], pd.DataFrame({"text": BLANK})])
    rows.assign(split=["train"] * 60 + ["test"] * 3).to_parquet(tmp_path / "a.parquet")
    size = "model.themes=2", "model.filters=6", "model.background=2", "inference=hybrid"
    module, data = build([f"data.path={tmp_path / 'a.parquet'}", *size, *SMALL[:4]])
    trainer = Trainer(logger=False, enable_progress_bar=False, accelerator="cpu")
    batches = trainer.predict(module, datamodule=data)
    for name in ("proportions", "probabilities", "themes"):
        blank = torch.cat([batch[name] for batch in batches]).isnan().all(1)
        assert blank.tolist() == [False] * 60 + [True] * 3


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.lists(st.sampled_from(["oil", "zxqv", "."])).map(" ".join), min_size=1))
def test_a_batch_and_a_corpus_agree_on_what_is_readable(predictor, texts):
    corpus = corpus_of(model := predictor("head"), texts)
    expected = ["oil" in text for text in texts]
    assert corpus.readable(corpus.test).tolist() == expected
    assert next(model.reader.read_all(corpus, corpus.test)).readable.tolist() == expected
