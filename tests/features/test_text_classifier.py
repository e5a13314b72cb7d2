"""The classifier on words and vectors: its scores, its explanations, and saving it."""

from copy import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

from convpgds import ConvPGDS
from convpgds.analysis.explanation import explain
from convpgds.features.tfidf import Terms, TfIdf
from convpgds.labels.linear import Linear
from convpgds.labels.text_classifier import TextClassifier, both_views
from convpgds.text import Document, encode
from tests.features.encoders import WordSums, complaints

TEXTS = [". ".join(complaints(3, seed)).title() + "." for seed in range(30)]
NEW = [*TEXTS[:4], "", "Zzz.", "Parcel parcel parcel zzz late", "Torn Seam. Torn Seam. Late Van."]


class FirstWords(WordSums):
    def encode(self, texts):
        return super().encode([" ".join(text.split()[:6]) for text in texts])


def with_random_weights(encoder):
    overrides = ["model.subthemes=0", "tie_themes=false", "evaluation.baseline=false"]
    model = ConvPGDS(n_themes=2, max_steps=2, sentence_encoder=encoder, overrides=overrides)
    predictor = model.fit(TEXTS, list("abc") * 10).predictor_
    corpus = encode([Document("", text) for text in [*NEW, *TEXTS]], predictor.codebook)
    tfidf = TfIdf(corpus, bigrams=True)
    width = tfidf.fit_transform(np.arange(len(NEW), len(corpus))).shape[1] + 16
    weights = torch.randn(3, 1 + width, generator=torch.Generator().manual_seed(0))
    classifier = TextClassifier(Terms.of(tfidf), Linear(weights[:, 1:], weights[:, 0]))
    model.predictor_ = replace(predictor, text_classifier=classifier)
    return model, corpus, tfidf


@pytest.fixture(scope="module")
def fitted():
    return with_random_weights(WordSums())


def test_its_logits_are_those_of_the_features_that_it_is_fitted_to(fitted):
    model, corpus, tfidf = fitted
    predictor, rows = model.predictor_, np.arange(len(NEW))
    features = both_views(tfidf.transform(rows), predictor.source.of_documents(corpus, rows))
    logits = predictor.reader.gather(corpus, rows, predictor.text_classifier.logits)
    torch.testing.assert_close(logits, predictor.text_classifier.linear.scores(features))


@pytest.mark.parametrize("with_head", [True, False])
@pytest.mark.parametrize("target", [None, 1])
def test_every_table_adds_up_and_meaning_is_the_vectors_part(fitted, with_head, target):
    model, corpus, _ = fitted
    predictor, rows = copy(model.predictor_), np.arange(len(NEW))
    if not with_head:
        predictor.model = type(predictor.model)(predictor.model.globals, None, None)
        predictor = replace(predictor)
    weights = predictor.text_classifier.by_meaning.numpy()
    by_meaning = predictor.source.of_documents(corpus, rows) @ (weights - weights.mean(0)).T
    found = list(explain(predictor, corpus, rows, target))
    assert [why.label is None for why in found] == [not text for text in NEW]  # "Zzz." has a vector
    for why, expected in zip(found, by_meaning, strict=True):
        if why.label is not None:
            for table in (why.sentences, why.words, why.phrases, why.topics):
                assert why.bias + table["share"].sum() == pytest.approx(why.logit, abs=1e-4)
            for table in (why.sentences, why.words):
                own = expected["abc".index(why.label)]
                assert table["meaning"].sum() == pytest.approx(own, abs=1e-4)


def test_sentences_that_the_encoder_did_not_read_get_no_part_of_meaning():
    model, *_ = with_random_weights(FirstWords())
    first, *others = model.explain(TEXTS[:1])[0].sentences["meaning"]
    assert abs(first) > 0.01
    assert others == pytest.approx([0, 0], abs=1e-3)


def test_it_is_saved_with_the_model(fitted, tmp_path):
    fitted[0].save(tmp_path / "model.ckpt")
    loaded = ConvPGDS.load(tmp_path / "model.ckpt", sentence_encoder=WordSums())
    np.testing.assert_array_equal(loaded.predict_proba(NEW), fitted[0].predict_proba(NEW))
