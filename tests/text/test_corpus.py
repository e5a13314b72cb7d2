import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from convpgds.errors import UserError
from convpgds.text import Codebook, DataSettings, Document, encode, prepare_documents, ragged


def corpus_of(rows, seed=0, codebook=None, **options):
    """From (text, label, split) rows; a label that is a tuple stands for several."""
    documents = [
        Document(str(j), text, (label,) if isinstance(label, str) else label, split)
        for j, (text, label, split) in enumerate(rows)
    ]
    return prepare_documents(documents, DataSettings(**options), seed, codebook)


def labelled_rows(labels, split=None):
    return [(f"word{j % 7} and more", label, split) for j, label in enumerate(labels)]


def labels_in(corpus, part):
    return Counter(corpus.codebook.classes[c] for c in corpus.targets(part) if c >= 0)


def test_the_vocabulary_comes_from_train_alone_in_a_fixed_order():
    rows = [("z b a. z", "10", "Train"), ("v v v", "2", "val"), ("t t z", "new", "TEST ")]
    corpus = corpus_of(rows)
    assert corpus.codebook.words == ["<unk>", "z", "a", "b"]
    assert corpus.codebook.classes == ["2", "10"]
    assert corpus.words.tolist() == [1, 3, 2, 1, 0, 0, 0, 0, 0, 1]
    assert corpus.word_counts([0, 2]).tolist() == [2, 3, 1, 1]
    assert corpus.targets([0, 1, 2]).tolist() == [1, 0, 2]
    assert "'new'" in corpus.summary()
    assert corpus_of(rows, vocabulary_size=3).codebook.words == ["<unk>", "z", "a"]
    assert corpus_of(rows, min_count=2).codebook.words == ["<unk>", "z"]


def test_unusable_rows_are_kept_flagged_and_counted():
    texts = ["", "  ", "...", "ok", "good " * 30]
    corpus = corpus_of([(text, None, "train") for text in texts], max_tokens=20, validation_share=0)
    assert corpus.train.tolist() == [3, 4]
    assert corpus.token_counts.tolist() == [0, 0, 0, 1, 20]
    assert corpus.status(range(5)) == ["empty"] * 3 + ["ok", "truncated"]
    assert "3 empty rows" in corpus.summary()
    assert "1 documents were truncated" in corpus.summary()
    new = encode([Document("a", "zxqv blorp"), Document("b", "ok \ud83d")], corpus.codebook)
    assert new.status(new.test) == ["no_known_words", "ok"]
    assert (list(new.ids), new.texts[-1]) == (["a", "b"], "ok \ufffd")
    for documents in ([], [Document("a", "")]):
        empty = encode(documents, corpus.codebook)
        assert empty.batch(empty.test).n_sentences == 0
        assert empty.status(empty.test) == ["empty"] * len(documents)


def test_a_codebook_survives_plain_storage_with_its_tokenising():
    corpus = corpus_of([("The Cat sat", "a", None)], lowercase=False, stop_words=["sat"])
    codebook = Codebook.from_plain(json.loads(json.dumps(corpus.codebook.to_plain())))
    assert codebook == corpus.codebook
    again = corpus_of([("Cat cat sat", "a", None)], codebook=codebook, test_share=1)
    assert (again.words.tolist(), again.test.tolist()) == ([1, 0], [0])


def test_several_labels_a_document():
    corpus = corpus_of(labelled_rows([("price", "delivery"), None, (), ("price",)], "train"))
    assert corpus.targets(range(4)).tolist() == [[1, 1], [0, 0], [0, 0], [0, 1]]
    assert corpus.labelled.tolist() == [True, False, True, True]


def test_parts_are_stratified_and_follow_the_seed():
    rows = labelled_rows(["a"] * 700 + ["b"] * 300 + ["single"])
    corpus = corpus_of(rows)
    assert labels_in(corpus, corpus.test) == {"a": 140, "b": 60}
    assert labels_in(corpus, corpus.validation) == {"a": 56, "b": 24}
    assert labels_in(corpus, corpus.train)["single"] == 1
    assert corpus.fingerprint == corpus_of(rows).fingerprint != corpus_of(rows, 1).fingerprint


def test_scarce_labels_are_shared_with_validation_and_survive_a_cap():
    rows = labelled_rows(["-1", "1"] * 50 + [None] * 9_900, "train")
    corpus = corpus_of(rows, validation_documents=200)
    assert labels_in(corpus, corpus.validation) == {"-1": 10, "1": 10}
    assert (len(corpus.validation), len(corpus.test)) == (200, 0)
    capped = corpus_of(rows, documents=300)
    assert len(capped.train) + len(capped.validation) == 300
    assert capped.labelled[np.r_[capped.train, capped.validation]].sum() == 100


@pytest.mark.parametrize("validation", ["train", "dev"])
def test_keeping_n_labels_counts_validation_and_spares_test(validation):
    labels = ["a", "b"] * 100
    rows = [row for part in ("train", validation, "test") for row in labelled_rows(labels, part)]
    corpus = corpus_of(rows, labelled=50)
    assert labels_in(corpus, corpus.train) == {"a": 20, "b": 20}
    assert labels_in(corpus, corpus.validation) == {"a": 5, "b": 5}
    assert corpus.labelled[corpus.test].all()
    assert corpus.labelled.sum() == 250


def test_limits_on_length_and_size_apply_to_each_part():
    rows = [("a " * n, None, part) for n in range(20) for part in ("train", "test")]
    corpus = corpus_of(rows, min_tokens=10, test_documents=4)
    assert (len(corpus.train), len(corpus.validation), len(corpus.test)) == (9, 1, 4)
    assert corpus.token_counts[np.r_[corpus.train, corpus.test]].min() >= 10


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "no rows"),
        ([("...", None, None)], "none of its 1 rows has a word"),
        ([("a", None, "test")], "left to train on"),
        ([("a", None, "holdout")], "'holdout'; choose from train.*validation"),
        (labelled_rows(map(str, range(1001))), "more than 1,000 different labels"),
    ],
)
def test_an_unusable_corpus_is_refused(rows, message):
    with pytest.raises(UserError, match=message):
        corpus_of(rows)


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        (labelled_rows(["pos", "Pos."]), "look alike"),
        (labelled_rows(["pos", "NA"]), "Leave the cell blank"),
        (labelled_rows(["a", "a;b"]), "data.label_separator"),
        (labelled_rows(["a", "a"]), "only one class"),
    ],
)
def test_likely_mistakes_draw_a_warning(rows, warning):
    assert warning in corpus_of(rows).summary()


ROW = st.tuples(
    st.text("abc .", max_size=12),
    st.sampled_from([None, "x", "y", "z"]),
    st.sampled_from([None, None, None, "train", "dev", "test"]),
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(ROW, max_size=12), st.none() | st.integers(0, 6), st.data())
def test_any_small_corpus_splits_cleanly_and_batches_like_a_plain_loop(rows, labelled, data):
    rows = [("a b", None, None), ("a", "x", None), *rows]
    corpus = corpus_of(rows, labelled=labelled)
    seen = np.r_[corpus.train, corpus.validation]
    assert len({*seen, *corpus.test}) == len(seen) + len(corpus.test)
    assert corpus.token_counts[seen].all()
    assert labelled is None or corpus.labelled[seen].sum() <= labelled

    indices = data.draw(st.lists(st.integers(0, len(rows) - 1), max_size=6))
    batch, codebook = corpus.batch(indices), corpus.codebook
    documents = [codebook.tokenizer.split(rows[j][0]) for j in indices]
    sentences = [tokens for document in documents for tokens in document]
    assert batch.keys.tolist() == indices
    assert batch.document_offsets.diff().tolist() == list(map(len, documents))
    assert batch.lengths.tolist() == list(map(len, sentences))
    assert [codebook.words[word] for word in batch.words] == [
        word if word in codebook.words else "<unk>" for tokens in sentences for word in tokens
    ]


def test_counting_in_blocks_changes_nothing(monkeypatch):
    rows = labelled_rows("ab" * 20)
    whole = corpus_of(rows, vocabulary_size=4)
    expected = whole.summary(), whole.status(range(40)), whole.codebook
    monkeypatch.setattr(ragged, "_BLOCK_ITEMS", 5)
    blocked = corpus_of(rows, vocabulary_size=4)
    assert (blocked.summary(), blocked.status(range(40)), blocked.codebook) == expected
