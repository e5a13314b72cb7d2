"""Vectors in a fit, in its checkpoint, and in all that is asked of it."""

import pickle

import numpy as np
import pandas as pd
import pytest
import pytorch_lightning as pl
import torch
from sklearn.base import clone

from convpgds import ConvPGDS, lightning
from convpgds.cli.main import main
from convpgds.errors import UserError
from convpgds.features.pieces import cut_pieces
from convpgds.features.source import piece_texts
from convpgds.fitted.checkpoint import read_checkpoint
from convpgds.text import DataSettings, Document, encode, prepare_documents
from convpgds.training.encoder_choice import AUTO
from tests.features.encoders import Lexicon, WordSums, complaints
from tests.themes.texts import ENGLISH, collection, explore
from tests.training.tiny import best_of, last_of, metrics_in, refusal, write_csv

UNSEEN = {"cooking": "cebolla sartén", "sailing": "velero ancla", "banking": "hipoteca ahorro"}
SPACE = {"space": "rocket orbit planet comet lunar probe galaxy launch crater nebula"}
LEXICON = Lexicon({name: f"{ENGLISH[name]} {UNSEEN[name]}" for name in ENGLISH} | SPACE)
TEXTS, SUBJECTS = map(list, zip(*collection(sentences=1), strict=True))
ONE_LEVEL = "model.subthemes=0"


def fitted(texts=TEXTS):
    return ConvPGDS(n_themes=3, sentence_encoder=LEXICON, overrides=[ONE_LEVEL]).fit(texts)


def heaviest(model, texts):
    return model.documents(texts)["theme"].tolist()


@pytest.fixture(scope="module")
def model():
    return fitted()


def test_a_text_with_no_known_word_has_themes_by_meaning_and_a_blank_has_none(model):
    assert heaviest(model, list(UNSEEN.values())) == heaviest(model, TEXTS[:3])
    assert len(set(heaviest(model, TEXTS[:3]))) == 3
    assert model.transform_themes(["", "?!", None]).isna().all(axis=None)


def test_a_texts_themes_do_not_depend_on_its_company(model):
    alone = pd.concat(model.transform_themes([text]) for text in TEXTS[:4])
    np.testing.assert_allclose(alone, model.transform_themes(TEXTS)[:4], atol=1e-6)


def test_clones_pickles_and_saved_models_keep_the_encoder(model, tmp_path):
    shares, path = model.transform_themes(TEXTS), tmp_path / "model.ckpt"
    model.save(path)
    loaded = ConvPGDS.load(path, sentence_encoder=LEXICON)
    for again in (pickle.loads(pickle.dumps(model)), loaded, clone(model).fit(TEXTS)):
        pd.testing.assert_frame_equal(again.transform_themes(TEXTS), shares)
    without = ConvPGDS.load(path)
    assert len(without.themes()) == 3
    with pytest.raises(UserError, match="Lexicon, which is not at hand"):
        without.transform_themes(TEXTS)
    with pytest.raises(UserError, match="other vectors"):
        ConvPGDS.load(path, sentence_encoder=Lexicon(ENGLISH, seed=1))


def test_similar_finds_a_text_that_shares_no_word(model):
    for subject, query in UNSEEN.items():
        assert {SUBJECTS[row] for row in model.similar(query, TEXTS, n=5)["id"]} == {subject}
    assert model.similar(TEXTS[1], list(UNSEEN.values()), n=1)["id"].tolist() == [1]


def test_suggestions_cover_the_subjects(model):
    assert {SUBJECTS[row] for row in model.suggest(TEXTS, n=3)["id"]} == set(ENGLISH)


def test_pieces_tell_passages_apart_where_no_word_is_known():
    model = fitted([text for text, _ in collection(n=9, sentences=80)])
    parts = [f"{UNSEEN[subject].capitalize()}. " * 150 for subject in ("cooking", "banking")]
    found = model.passages(["".join(parts)])
    assert found["theme"].tolist() == heaviest(model, [TEXTS[0], TEXTS[2]])
    assert found["start"].tolist() == [0, len(parts[0])]


@pytest.mark.parametrize("cut", [False, True])
def test_the_encoder_reads_the_pieces_that_the_words_make(cut):
    texts = ["", *(text for text, _ in collection(n=3, sentences=50)), "?", "Salt."]
    documents = [Document(str(row), text) for row, text in enumerate(texts)]
    corpus, rows = prepare_documents(documents, DataSettings(), 0), np.array([5, 2, 0, 4, 1])
    pieces = piece_texts(corpus, rows, cut)
    assert "".join(pieces) == texts[5] + texts[2] + texts[1]
    apart = encode([Document("", piece) for piece in pieces], corpus.codebook)
    counts = cut_pieces(apart, apart.test, False).counts, cut_pieces(corpus, rows, cut).counts
    np.testing.assert_array_equal(*(each.toarray() for each in counts))
    assert len(pieces) > 3 if cut else len(pieces) == 3


def test_the_encoder_reads_neither_addressees_nor_emoji_alone():
    read = {
        "@rail_help @Ann, my bag is lost": "my bag is lost",
        "RT @rail: .so late": ".so late",
        ". @rail thanks": "thanks",
        "Why does @property fail? 😡": "Why does @property fail? 😡",
        "9/11": "9/11",
        "@rail 😡": "",
        "🎉🎉": "",
    }
    corpus = prepare_documents([Document(text, text) for text in read], DataSettings(), 0)
    assert piece_texts(corpus, np.arange(len(read)), False) == list(read.values())


def test_posts_are_grouped_by_their_subject_and_not_by_whom_they_address():
    class StruckByNames:
        def encode(self, texts):
            names = [text.split()[0] if text.startswith("@") else "" for text in texts]
            pairs = zip(LEXICON.encode(texts), WordSums().encode(names), strict=True)
            return [own + 10 * name for own, name in pairs]

    names = "@acme", "@bolt", "@cora", "@dyno"
    posts = [f"{names[row % 4]} {text}" for row, text in enumerate(TEXTS)]
    model = ConvPGDS(n_themes=3, sentence_encoder=StruckByNames(), overrides=[ONE_LEVEL]).fit(posts)
    assert pd.crosstab(heaviest(model, posts), SUBJECTS).max().tolist() == [30] * 3


def test_an_update_gives_a_new_theme_its_meaning_and_keeps_the_old(model):
    later, before = pickle.loads(pickle.dumps(model)), heaviest(model, [*TEXTS, *UNSEEN.values()])
    new = [text for text, _ in collection({"cooking": SPACE["space"]}, n=40, sentences=1)]
    later.partial_fit([*new, *TEXTS[:60]])
    assert heaviest(later, [*TEXTS, *UNSEEN.values()]) == before
    corpus = encode([Document("", "Rocket and comet.")], later.predictor_.codebook)
    evidence = later.predictor_.reader.batch(corpus, corpus.test).evidence
    assert evidence.shape == (1, 4)
    assert evidence[0, 3] > 0.9 * evidence.sum()


def test_classes_that_have_themes_are_told_by_meaning_too_and_so_need_their_encoder(tmp_path):
    tied = ConvPGDS(sentence_encoder=LEXICON, overrides=["tie_themes=true"])
    tied.fit(TEXTS, [*SUBJECTS[:6], *[None] * 84]).save(tmp_path / "model.ckpt")
    assert heaviest(tied, list(UNSEEN.values())) == heaviest(tied, TEXTS[:3])
    again = ConvPGDS.load(tmp_path / "model.ckpt", sentence_encoder=LEXICON)
    assert again.predict([*UNSEEN.values(), ""]).tolist() == [*UNSEEN, None]
    assert again.score(TEXTS, SUBJECTS) > 0.97  # grammar is noise to this encoder
    (why,) = again.explain([UNSEEN[SUBJECTS[1]]])
    assert (why.label, why.status) == (SUBJECTS[1], "no_known_words")
    assert why.bias + why.sentences["meaning"].sum() == pytest.approx(why.logit, abs=1e-4)
    with pytest.raises(UserError, match="sentence_encoder"):
        ConvPGDS.load(tmp_path / "model.ckpt").predict(TEXTS)


@pytest.fixture
def with_vectors(tmp_path):
    vectors = [vector.tolist() for vector in LEXICON.encode(TEXTS)]
    table = pd.DataFrame({"text": [*TEXTS, ""], "ada": [*vectors, None]})
    table.to_parquet(tmp_path / "texts.parquet")
    return table, [f"data.path={tmp_path / 'texts.parquet'}", "data.vectors=ada", "data.workers=1"]


@pytest.mark.parametrize("method", ["gibbs", "sgmcmc", "hybrid"])
def test_every_method_and_lightnings_prediction_get_the_evidence(with_vectors, method):
    module, data = lightning.build([*with_vectors[1], "model.themes=3", f"inference={method}"])
    seen, take_step = [], module.take_step

    def watched(step):
        seen.extend(step.batches if method == "gibbs" else [step.random.batch])
        return take_step(step)

    module.take_step = watched
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = pl.Trainer(max_steps=2, accelerator="cpu", **quiet)
    trainer.fit(module, data)
    totals = torch.cat([batch.evidence.sum(1) for batch in seen])
    np.testing.assert_allclose(totals, float(module.model.meaning.strength), rtol=1e-4)
    assert totals.min() > 0
    shares = torch.cat([each["themes"] for each in trainer.predict(module, data)])
    expected = module.finished().theme_shares(data.corpus, np.arange(len(data.corpus)))
    np.testing.assert_allclose(shares, expected, atol=1e-5)


def test_a_column_of_vectors_serves_as_their_encoder_does(with_vectors, model, tmp_path, capsys):
    (table, given), out = with_vectors, tmp_path / "run"
    assert main(["explore", *given, "model.themes=3", ONE_LEVEL, f"out={out}"]) == 0
    documents = pd.read_csv(out / "documents.csv")
    assert "ada" not in documents
    assert pd.crosstab(documents["theme"][:-1], SUBJECTS).max().tolist() == [30] * 3

    def embed(new, *more):
        new.to_csv(tmp_path / "new.csv", index=False)
        paths = (
            f"ckpt={best_of(out)}",
            f"data.path={tmp_path / 'new.csv'}",
            f"out={tmp_path / 'o.csv'}",
        )
        return ["embed", *paths, "level=themes", "overwrite=true", *more]

    assert main(embed(table[:-1].assign(ada=table["ada"][:-1].map(np.array)))) == 0
    again = pd.read_csv(tmp_path / "o.csv")
    pd.testing.assert_frame_equal(
        again, documents[again.columns][:-1], atol=1e-3, check_dtype=False
    )
    assert "data.vectors" in refusal(capsys, *embed(table[["text"]]))
    assert "these texts have none" in refusal(capsys, *embed(table[["text"]], "data.vectors=null"))
    assert "learned from 16" in refusal(capsys, *embed(table.assign(ada="[1, 2]")))
    assert "has no vector" in refusal(capsys, *embed(table.assign(ada="")))


def test_a_folders_model_resumes_as_an_unbroken_run_and_is_never_dropped(bert, tmp_path, capsys):
    data = write_csv(tmp_path / "texts.csv", [(text, "") for text in complaints(60)])
    run = [
        "train",
        f"data.path={data}",
        "model.themes=3",
        f"sentence_encoder={bert}",
        "tolerance=null",
    ]
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    assert main([*run, "trainer.max_steps=6", f"out={whole}"]) == 0
    assert main([*run, "trainer.max_steps=3", f"out={broken}"]) == 0
    resume = "train", f"resume={last_of(broken)}", "trainer.max_steps=6"
    assert "cannot do without" in refusal(capsys, *resume, "sentence_encoder=null")
    assert main([*resume]) == 0
    first, second = (read_checkpoint(last_of(out)) for out in (whole, broken))
    torch.testing.assert_close(first["model"], second["model"], rtol=0, atol=0)
    assert second["config"]["sentence_encoder"] == second["vectors"]["name"] == str(bert)
    embed = "embed", f"ckpt={best_of(whole)}", f"data.path={data}", f"out={tmp_path / 'o.csv'}"
    assert "cannot do without" in refusal(capsys, *embed, "sentence_encoder=null")
    assert "data.vectors" in refusal(capsys, *embed, "data.vectors=text")


def test_auto_goes_on_by_words_alone_without_the_hub_and_says_so(
    hub, tmp_path, monkeypatch, capsys
):
    monkeypatch.delenv(AUTO)
    out = explore(tmp_path, collection(), "model.themes=3")
    assert "words alone (the sentence encoder could not be fetched)" in capsys.readouterr().out
    assert any("words alone" in warning for warning in metrics_in(out)["warnings"])
    config = read_checkpoint(best_of(out))["config"]
    assert (config["sentence_encoder"], config["vector_size"]) == (None, 0)
    named = f"data.path={tmp_path / 'texts.csv'}", "sentence_encoder=some/model"
    assert "Cannot fetch" in refusal(capsys, "explore", *named, f"out={tmp_path / 'named'}")


def test_a_model_without_themes_loads_no_encoder_and_refuses_a_named_one(hub, monkeypatch):
    monkeypatch.delenv(AUTO)
    plain = ConvPGDS(filters=4, max_steps=2, inference="gibbs")
    assert plain.fit(TEXTS).predictor_.model.meaning is None
    for encoder in ("some/model", LEXICON):
        with pytest.raises(UserError, match=r"model\.themes=N"):
            plain.set_params(sentence_encoder=encoder).fit(TEXTS)
    assert hub.asked == []
