"""Phrases, topic scores and masked perplexity, on filters whose answers are known."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from convpgds.evaluation.coherence import coherence_scores
from convpgds.evaluation.perplexity import masked_perplexity
from convpgds.fitted.phrases import Usage, join_words, measure_usage, runs_of
from convpgds.fitted.topics import describe_topics, shape_scores
from convpgds.inference.held import HeldSampler
from convpgds.kernels import load_kernels
from convpgds.model.settings import ModelSettings
from convpgds.model.state import Globals
from convpgds.text import batches
from tests.training.tiny import corpus_of

PHRASES = ["olive oil", "iron anchors"]


def all_for_training(*texts, **settings):
    rows = [(text, None) for text in texts]
    return corpus_of(rows, test_share=0, validation_share=0, **settings)


def sampler_of(state):
    return HeldSampler(load_kernels("cpu"), state, burn_in=6, kept=4)


@pytest.fixture
def world():
    """A corpus, and one filter for each of its two phrases."""
    corpus = all_for_training(*["Olive oil. Olive oil. Olive oil. Iron anchors."] * 100)
    state = Globals(ModelSettings(directions=0, filters=2, width=2), len(corpus.codebook.words))
    state.filters.fill_(1e-9)
    for k, phrase in enumerate(PHRASES):
        state.filters[corpus.codebook.word_numbers(phrase.split()).tolist(), [0, 1], k] = 0.5
    return corpus, state


def test_a_run_needs_one_filter_consecutive_columns_and_one_sentence():
    batch = all_for_training("One two three four five. Six seven.").batch([0])
    columns, filters = [0, 1, 2, 0, 1, 2, 0], [4, 4, 5, 5, 5, 5, 5]
    runs = runs_of(batch, torch.tensor([[0] * 7, columns, filters]).T)
    assert np.transpose(runs).tolist() == [[0, 2, 4], [2, 1, 5], [3, 2, 5], [5, 1, 5], [6, 1, 5]]


def test_usage_counts_each_filters_tokens_and_phrases(world):
    corpus, state = world
    usage = measure_usage(sampler_of(state), corpus, corpus.train)
    assert usage.weights == [0.75, 0.25]
    counts = zip(PHRASES, (300, 100), strict=True)
    assert usage.phrases == [[{"text": text, "count": count}] for text, count in counts]

    topics = describe_topics(state.filters, corpus.codebook.words, usage)
    assert [column["mass"] for column in topics[1]["columns"]] == pytest.approx([0.5, 0.5])
    best = [column["words"][0] for column in topics[1]["columns"]]
    assert best == [{"word": word, "probability": 1} for word in PHRASES[1].split()]


def test_chinese_words_join_without_spaces():
    assert join_words(["电", "池", "very", "good"]) == "电池 very good"


def test_shape_scores():
    filters = torch.tensor([[[1.0, 0.5, 0.5], [0.0, 0.5, 0.5]]])
    same = [{"text": "a b", "count": 1}]
    scores = shape_scores(filters, Usage([0.6, 0.4, 0.0], [same, same, []]))
    expected = {"in_use": 2, "heaviest_column": 0.8, "distinct_top_phrases": 1 / 3}
    assert scores == pytest.approx({f"topics/{name}": value for name, value in expected.items()})


def test_npmi_by_hand_with_a_word_that_the_text_lacks():
    corpus = all_for_training("a b a", "a b", "a", "c", "d")
    scores = coherence_scores(torch.ones(5, 1, 2), corpus, np.arange(4))
    a_with_b = math.log(0.5 / (0.75 * 0.5)) / -math.log(0.5)  # no other pair meets
    assert scores["topics/npmi"] == pytest.approx((a_with_b - 5) / 6)
    assert (scores["topics/diversity"], scores["topics/absent_words"]) == (0.5, 1)


def test_filters_that_are_the_unigram_score_its_perplexity(world):
    corpus, state = world
    counts = corpus.word_counts(corpus.train)
    state.filters[:] = torch.from_numpy((counts + 0.5) / (counts + 0.5).sum() / 2)[:, None, None]
    scores = masked_perplexity(sampler_of(state), corpus, corpus.train, counts)
    assert scores.masked == pytest.approx(scores.unigram, rel=1e-4)


def test_phrases_predict_hidden_words_however_documents_are_batched(world, monkeypatch):
    corpus, state = world
    arguments = sampler_of(state), corpus, corpus.train, corpus.word_counts(corpus.train)
    scores = masked_perplexity(*arguments)
    assert 1 < scores.masked < 0.8 * scores.unigram
    monkeypatch.setattr(batches, "CELLS", 100)
    assert masked_perplexity(*arguments) == pytest.approx(scores)


def test_a_tenth_is_hidden_and_unknown_words_are_not_scored():
    corpus, shares = all_for_training(*["a a b"] * 1000, vocabulary_size=2), []

    def infer(batch, hidden):
        shares.append(float(hidden.float().mean()))
        return SimpleNamespace(probabilities=0.25 * (hidden & (batch.words > 0)))

    sampler = sampler_of(Globals(ModelSettings(filters=1), 2))
    sampler.infer = infer
    counts = np.array([0.5, 3.5])
    assert masked_perplexity(sampler, corpus, corpus.train, counts) == pytest.approx((4, 1.25))
    assert shares == [pytest.approx(0.1, abs=0.02)]  # 4 standard errors
    assert masked_perplexity(sampler, corpus, corpus.test, counts) is None
