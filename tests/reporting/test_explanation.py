from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scoring.faithfulness import deletion_drops

from convpgds.analysis.explanation import explain
from convpgds.analysis.wording import locate_sentences
from convpgds.errors import UserError
from convpgds.model.planted import planted_documents
from convpgds.text import Document, Tokenizer, encode
from tests.reporting.conftest import CLASSIFIERS

AWKWARD = ["", "...", "oil", "zxqv blorp", "电池很好。屏幕太暗！", "heat olive oil " * 100]


def corpus_of(predictor, texts):
    return encode([Document(f"row {i}", text) for i, text in enumerate(texts)], predictor.codebook)


def explained(predictor, texts, target=None):
    corpus = corpus_of(predictor, texts)
    return list(explain(predictor, corpus, corpus.test, target))


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("target", [None, 1])
def test_shares_add_up_to_the_logit_that_predicts(predictor, table, kind, target):
    model, texts = predictor(kind), [*table["text"][:5], *AWKWARD]
    corpus = corpus_of(model, texts)
    logits = model.logits(corpus, corpus.test).numpy()
    if kind != "multilabel":
        logits = logits - logits.mean(1, keepdims=True)
    probabilities = model.probabilities(corpus, corpus.test)
    for j, each in enumerate(explained(model, texts, target)):
        if each.status in ("empty", "no_known_words"):
            assert (each.label, len(each.words), len(each.topics)) == (None, 0, 0)
            assert np.isnan([each.probability, each.logit, each.bias, *probabilities[j]]).all()
            continue
        c = logits[j].argmax() if target is None else target
        assert each.label == model.codebook.classes[c]
        assert each.probability == pytest.approx(probabilities[j, c])
        assert each.logit == pytest.approx(logits[j, c], abs=1e-5)
        for part in (each.words, each.sentences, each.phrases, each.topics):
            assert each.bias + part["share"].sum() == pytest.approx(logits[j, c], abs=1e-3)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_a_document_is_explained_alone_as_in_a_batch(predictor, table, kind):
    together = explained(predictor(kind), table["text"][:4])[2]
    (alone,) = explained(predictor(kind), [table["text"][2]])
    np.testing.assert_allclose(alone.words["share"], together.words["share"], atol=1e-4)
    (empty,) = explained(predictor(kind), [""])
    assert (empty.status, len(empty.phrases), empty.label) == ("empty", 0, None)


def test_attention_sums_to_one_and_a_probe_has_none(predictor, table):
    (each,) = explained(predictor("head"), table["text"][:1])
    assert each.sentences["attention"].sum() == pytest.approx(1, abs=1e-5)
    np.testing.assert_allclose(each.words.groupby("sentence")["attention"].sum(), 1, atol=1e-5)
    (each,) = explained(predictor("probe"), table["text"][:1])
    assert each.words["attention"].isna().all()


def test_explanations_keep_the_wording_and_the_id(predictor):
    (each,) = explained(predictor("head"), ["Didn't LOVE it.<br />Sent oil."])
    assert each.id == "row 0"
    assert each.sentences["text"].tolist() == ["Didn't LOVE it.", "Sent oil."]
    assert each.words["text"].tolist() == ["Didn't", "LOVE", "it", "Sent", "oil"]


@pytest.mark.parametrize("kind", ["head", "sampled"])
def test_phrases_cut_the_text_into_pieces(predictor, table, kind):
    for each in explained(predictor(kind), table["text"][:10]):
        pieces = each.phrases.sort_values("start")["text"].str.split()
        assert pieces.explode().tolist() == each.words["text"].tolist()
        assert pieces.str.len().max() == predictor(kind).plan.model.width
        assert each.phrases["share"].is_monotonic_decreasing


def test_no_labels_no_explanation(predictor):
    with pytest.raises(UserError, match="without labels"):
        explained(predictor("unlabelled"), ["oil"])


@pytest.mark.parametrize("kind", ["head", "sampled"])
@pytest.mark.slow
def test_deleting_the_top_sentences_costs_far_more_than_random_ones(predictor, kind):
    corpus = corpus_of(predictor(kind), [text for text, _ in planted_documents(100, seed=2)])
    drops = deletion_drops(predictor(kind), corpus, corpus.test, deleted=0.3)
    gain = drops["share"] - drops["random"]
    assert gain.mean() > 3 * gain.sem()
    assert drops["share"].mean() > 2 * abs(drops["random"].mean())


def test_sentences_keep_their_stop_words():
    text = 'Not good, is it? It is. "The end."'
    located = locate_sentences(text, Tokenizer(stop_words=("not", "is", "it", "the")))
    assert [text[each.start : each.end] for each in located] == ["Not good, is it?", '"The end."']


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.sampled_from([*'ab .!"(\n电。👎', "<br />", "&amp;", "&fjlig;"])).map("".join),
    st.sampled_from([(), ("a", "电")]),
)
def test_sentences_hold_their_tokens_and_do_not_overlap(text, stop_words):
    tokenizer = Tokenizer(stop_words=stop_words, max_tokens=8, max_sentence_tokens=3)
    located = locate_sentences(text, tokenizer)
    assert [[token.word for token in each.tokens] for each in located] == tokenizer.split(text)
    assert all(s.start <= s.tokens[0].start and s.tokens[-1].end <= s.end for s in located)
    assert all(first.end <= second.start for first, second in pairwise(located))
