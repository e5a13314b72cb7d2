"""Linear fits, the probe, TF-IDF and the baseline, against scikit-learn's own."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from convpgds.features.tfidf import TfIdf
from convpgds.labels.baseline import baseline_scores
from convpgds.labels.linear import MANY_CLASSES, fit_linear, tune_linear
from convpgds.labels.probe import fit_logistic
from tests.training.tiny import corpus_of, planted


@pytest.mark.parametrize("seen", [[0, 1], [1, 3], [0, 2, 3]])
def test_probabilities_equal_scikit_learns_even_with_classes_missing(seen):
    features, blobs = make_blobs(60, centers=len(seen), cluster_std=5, random_state=0)
    targets = np.array(seen)[blobs]
    fit = fit_linear(LogisticRegression(), features, torch.from_numpy(targets), 4)
    expected = np.zeros((60, 4))
    expected[:, seen] = LogisticRegression().fit(features, targets).predict_proba(features)
    np.testing.assert_allclose(fit.scores(features).softmax(1), expected, atol=1e-5)


def test_several_labels_are_fitted_one_against_the_rest():
    features = np.random.default_rng(0).normal(size=(40, 2))
    marks = np.c_[features > 0, np.zeros(40), np.ones(40)]
    scores = fit_linear(LogisticRegression(), features, torch.from_numpy(marks), 4).scores(features)
    twin = OneVsRestClassifier(LogisticRegression()).fit(features, marks[:, :2])
    np.testing.assert_allclose(scores[:, :2], twin.decision_function(features), atol=1e-5)
    np.testing.assert_allclose(scores[:, 2:].sigmoid(), marks[:, 2:], atol=1e-5)


def test_validation_chooses_the_strength():
    features, targets = np.array([[0.0]] * 9 + [[1.0]]), torch.tensor([0] * 9 + [1])

    def finds_rare_class(n_held_out):
        validation = features[:n_held_out], targets[:n_held_out]
        make = lambda strength: LogisticRegression(C=strength)  # noqa: E731
        fit = tune_linear(make, (1e-3, 1e3), (features, targets), validation, 2)
        return bool(fit.scores(features[-1:]).argmax())

    assert [finds_rare_class(n) for n in (0, 9, 10)] == [False, False, True]


def test_the_probe_is_calibrated_and_balances_on_request():
    rng = np.random.default_rng(0)
    roots = torch.from_numpy(rng.dirichlet(np.ones(3), 4000)).float().sqrt()
    truth = (8 * roots[:, 0] - 6).sigmoid()
    targets = (torch.from_numpy(rng.random(4000)) < truth).long()
    parts = (roots[:2000], targets[:2000]), (roots[2000:], targets[2000:])
    plain, balanced = (
        fit_logistic(*parts, 2, balance).scores(roots.numpy()).softmax(1)[:, 1]
        for balance in (False, True)
    )
    assert (plain - truth).abs().mean() < 0.05
    assert balanced.mean() > truth.mean() + 0.1


SENTENCES = st.lists(st.sampled_from("abcde"), min_size=1, max_size=5).map(" ".join)
TEXTS = st.lists(st.lists(SENTENCES, min_size=1, max_size=3).map("\n".join), min_size=1, max_size=5)


@settings(max_examples=25)
@given(TEXTS, TEXTS, st.booleans())
def test_tfidf_equals_scikit_learns(train, test, bigrams):
    rows = [(text, None, "train") for text in train] + [(text, None, "test") for text in test]
    corpus = corpus_of(rows, sentences="lines", validation_share=0)

    def terms(text):
        pairs = [" ".join(pair) for line in text.split("\n") for pair in pairwise(line.split())]
        return text.split() + pairs * bigrams

    found = [term for text in train for term in set(terms(text))]
    kept = {term for term in found if " " not in term or found.count(term) > 1}
    twin = TfidfVectorizer(analyzer=terms, vocabulary=kept, sublinear_tf=True)
    tfidf = TfIdf(corpus, bigrams)
    ours = np.r_[
        tfidf.fit_transform(corpus.train).toarray(), tfidf.transform(corpus.test).toarray()
    ]
    theirs = twin.fit(train).transform(train + test).toarray()
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-5)  # in any column order


def test_words_outside_the_fitted_documents_are_ignored():
    rows = [("oil gas", None, "train"), ("wheat", None, "train"), ("oil wheat", None, "test")]
    corpus = corpus_of([*rows, ("oil", None, "test")], validation_share=0)
    tfidf = TfIdf(corpus)
    tfidf.fit_transform(corpus.train[:1])
    np.testing.assert_allclose(*tfidf.transform(corpus.test).toarray())


def test_the_baseline_is_scikit_learns_pipeline_on_the_labels_in_use():
    corpus = corpus_of(planted(), labelled=20, validation_share=0)
    known = corpus.train[corpus.labelled[corpus.train]]
    train, test = ([corpus.texts[i] for i in part.tolist()] for part in (known, corpus.test))
    twin = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC())
    expected = twin.fit(train, corpus.targets(known)).decision_function(test)
    assert len(train) == 20
    np.testing.assert_allclose(
        baseline_scores(corpus, corpus.test).diff()[:, 0], expected, atol=1e-3
    )


def test_the_baseline_uses_word_pairs_where_they_help():
    corpus = corpus_of([("dog bites man", "dull"), ("man bites dog", "news")] * 15)
    predicted = baseline_scores(corpus, corpus.test).argmax(1)
    assert predicted.tolist() == corpus.targets(corpus.test).tolist()


@pytest.mark.parametrize(("n_classes", "shown"), [(3, False), (MANY_CLASSES + 1, True)])
def test_fits_of_many_classes_show_their_progress(n_classes, shown, capsys):
    corpus = corpus_of([(f"w{n % n_classes} x{n}", str(n % n_classes)) for n in range(150)])
    baseline_scores(corpus, corpus.test)
    assert not capsys.readouterr().err
    baseline_scores(corpus, corpus.test, show_bar=True)
    assert ("Baseline on word pairs" in capsys.readouterr().err) == shown
