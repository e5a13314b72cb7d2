import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from convpgds.errors import UserError
from convpgds.features import vectoriser as module
from convpgds.features.encoders import encode_with
from convpgds.features.student import teach
from convpgds.features.vectoriser import PROBES, Vectoriser, make_vectoriser, tokens_in
from tests.features.encoders import WordSums, complaints

TEXTS = complaints(600)


def test_within_the_budget_the_encoder_reads_each_distinct_text_once():
    encoder, texts = WordSums(), [*TEXTS[:50] * 3, "", " \n"]
    vectoriser = make_vectoriser(encoder, texts)
    vectors = vectoriser.encode(texts)
    np.testing.assert_array_equal(vectoriser.encode(texts), vectors)
    assert vectoriser.student is None
    assert sorted(encoder.read) == sorted({*TEXTS[:50], *PROBES})
    np.testing.assert_allclose(vectors[:-2], encode_with(encoder, texts[:-2]), atol=1e-3)
    assert not vectors[-2:].any()
    assert vectoriser.encode([]).shape == (0, 16)


def test_beyond_the_budget_a_student_serves_the_rest():
    encoder = WordSums()
    vectoriser = make_vectoriser(encoder, TEXTS, budget=2_000)
    vectors, is_read = vectoriser.encode(TEXTS), vectoriser.is_read(TEXTS)
    assert 1_800 < sum(tokens_in(text) for text in encoder.read if text not in PROBES) <= 2_000
    assert [text in encoder.read for text in TEXTS] == is_read.tolist()
    cosines = (vectors * encode_with(encoder, TEXTS)).sum(1)
    assert cosines[is_read].min() > 0.9999
    assert cosines[~is_read].mean() > 0.98


@settings(max_examples=10)
@given(seed=st.integers(0, 99), budget=st.integers(1, 3_000), block=st.integers(1, 300))
def test_order_copies_and_blocks_change_nothing(seed, budget, block):
    texts = TEXTS[:200]
    vectors = make_vectoriser(WordSums(), texts, budget=budget).encode(texts)
    rows = np.random.default_rng(seed).permutation([*range(200), *[seed] * 50])
    shuffled = [texts[row] for row in rows]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_BLOCK", block)
        again = make_vectoriser(WordSums(), shuffled, budget=budget).encode(shuffled)
    np.testing.assert_array_equal(again, vectors[rows])


@settings(max_examples=25)
@given(st.lists(st.text(st.characters(exclude_categories=())), max_size=8), st.integers(1, 40))
def test_any_texts_get_unit_vectors_or_zeros(texts, budget):
    lengths = np.linalg.norm(
        make_vectoriser(WordSums(), texts, budget=budget).encode(texts), axis=1
    )
    np.testing.assert_allclose(lengths[lengths != 0], 1, atol=1e-5)


def test_the_student_reads_scripts_without_spaces_and_admits_to_unknown_words():
    letters = SimpleNamespace(encode=lambda texts: WordSums().encode([" ".join(t) for t in texts]))
    texts = ["包裹送晚了", "包裹还没到", "请给我退款", "退款太慢了", "พัสดุมาช้า", "ขอคืนเงิน"]
    student = teach(texts, Vectoriser(letters).encode)
    new = student.encode(["我的包裹", "我要退款", "ขอคืนเงินด่วน", "unheard of"])
    nearest = (new[:3] @ student.encode(texts).T).argmax(1)
    assert (nearest // 2).tolist() == [0, 1, 2]
    assert not new[3].any()


def test_memory_of_vectors_is_bounded_and_never_saved(monkeypatch):
    monkeypatch.setattr(module, "_MEMORY_BYTES", 50 * 16 * 2)
    monkeypatch.setattr(module, "_BLOCK", 10)
    vectoriser = Vectoriser(WordSums())
    vectors = vectoriser.encode(TEXTS[:200])
    assert len(vectoriser._memory) == 50
    copy = pickle.loads(pickle.dumps(vectoriser))
    assert not copy._memory
    np.testing.assert_array_equal(copy.encode(TEXTS[:200]), vectors)


def test_an_encoder_may_return_tensors():
    ones = SimpleNamespace(encode=lambda t: torch.ones(len(t), 4, requires_grad=True).bfloat16())
    assert Vectoriser(ones).encode(["late"]).tolist() == [[0.5] * 4]


@pytest.mark.parametrize(
    ("encode", "fault"),
    [
        (lambda texts: np.ones((1, 4)), r"shape \(1, 4\) for 2 texts"),
        (lambda texts: np.ones(len(texts)), "a vector for each"),
        (lambda texts: None, "a vector for each"),
        (lambda texts: [[1.0] * len(text) for text in texts], "no table of numbers"),
        (lambda texts: texts, "no table of numbers"),
        (lambda texts: np.full((len(texts), 4), np.nan), "NaN"),
        (lambda texts: np.ones((len(texts), len(texts))), "2 numbers, then 3"),
    ],
)
def test_a_faulty_encoder_is_named(encode, fault):
    with pytest.raises(UserError, match=fault):
        Vectoriser(SimpleNamespace(encode=encode)).encode(TEXTS[:3])
