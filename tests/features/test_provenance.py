import pickle
import shutil

import numpy as np
import pytest
import torch

from convpgds.errors import UserError
from convpgds.features.encoders import ENGLISH
from convpgds.features.model_files import Unavailable
from convpgds.features.provenance import Provenance
from convpgds.features.source import WORDS_ALONE, Source
from convpgds.features.vectoriser import make_vectoriser
from convpgds.io.storage import load_versioned, save_versioned
from tests.features.encoders import WordSums, complaints, write_bert

TEXTS = complaints(200)


@pytest.fixture(scope="module")
def vectoriser():
    return make_vectoriser(WordSums(), TEXTS, budget=1_000)


def stored(provenance, tmp_path):
    save_versioned(tmp_path / "file", "test", 1, {"encoder": provenance.state()})
    return Provenance.from_state(load_versioned(tmp_path / "file", "test", 1)["encoder"])


def test_a_text_has_the_same_vector_after_a_checkpoint(vectoriser, tmp_path):
    again = stored(Provenance.of(vectoriser), tmp_path).reopen(WordSums())
    assert 0 < again.is_read(TEXTS).sum() < len(TEXTS)
    alone = np.concatenate([again.encode([text]) for text in TEXTS])
    np.testing.assert_array_equal(alone, vectoriser.encode(TEXTS))


@pytest.mark.parametrize(
    ("given", "fault"),
    [
        (None, "WordSums, which is not at hand"),
        ("auto", "not at hand"),
        (WordSums(seed=1), "other vectors"),
        (WordSums(size=8), "other vectors"),
    ],
)
def test_another_encoder_or_none_is_refused(vectoriser, given, fault):
    with pytest.raises(UserError, match=fault):
        Provenance.of(vectoriser).reopen(given)


def test_a_folder_may_move_but_not_change(bert, tmp_path):
    folder = shutil.copytree(bert, tmp_path / "model")
    provenance = stored(Provenance.of(make_vectoriser(folder, TEXTS)), tmp_path)
    assert provenance.reopen().encoder.revision == provenance.revision
    write_bert(folder, seed=1)
    for given, fault in [(None, "has changed"), (str(folder), "other vectors")]:
        with pytest.raises(UserError, match=fault):
            provenance.reopen(given)
    shutil.rmtree(folder)
    with pytest.raises(UserError, match="not at hand"):
        provenance.reopen()
    assert provenance.reopen(bert).encoder.revision == provenance.revision


def test_a_checkpoint_alone_downloads_only_a_default_and_chooses_no_revision(vectoriser, hub):
    def from_hub(name):
        return Provenance("hub", name, "c" * 40, vectoriser.size, vectoriser.probe)

    with pytest.raises(UserError, match="add sentence_encoder=some/model"):
        from_hub("some/model").reopen()
    assert hub.asked == []
    with pytest.raises(Unavailable):
        from_hub(ENGLISH).reopen()
    assert hub.asked[-1] == f"/api/models/{ENGLISH}"
    for name in ("some/model", ENGLISH):
        with pytest.raises(Unavailable):
            from_hub(name).reopen(name)
        assert f"{name}/revision/{'c' * 40}" in hub.asked[-1]


@pytest.mark.parametrize(
    ("provenance", "words"),
    [
        (Provenance("none"), "words alone"),
        (Provenance("none", "no network\x1b"), r"words alone (no network\x1b)"),
        (Provenance("column", "ada", size=8), "the vectors in the column ada"),
    ],
)
def test_words_alone_and_a_column_are_recorded_and_take_no_encoder(provenance, words, tmp_path):
    provenance = stored(provenance, tmp_path)
    assert str(provenance) == words
    with pytest.raises(UserError, match="takes no sentence encoder"):
        provenance.reopen(WordSums())


@pytest.mark.parametrize(
    "change",
    [
        {"source": "pickle"},
        {"source": "none"},
        {"source": "hub", "name": "../../model", "revision": "c" * 40},
        {"source": "hub", "name": ENGLISH, "revision": "../main"},
        {"name": ["a"]},
        {"size": 15},
        {"cutoff": -1},
        {"cutoff": 0.5},
        {"probe": None},
        {"probe": [1, 2]},
        {"probe": torch.full((2, 16), torch.nan)},
        {"student": None},
        {"student": {"words": []}},
        {"unknown": 1},
    ],
)
def test_a_damaged_record_is_refused(vectoriser, change):
    with pytest.raises(UserError, match="damaged"):
        Provenance.from_state(Provenance.of(vectoriser).state() | change)


@pytest.mark.parametrize("part", ["words", "rarity", "table", "scales", "offset"])
def test_a_damaged_student_is_refused(vectoriser, part):
    state = Provenance.of(vectoriser).state()
    state["student"][part] = state["student"][part][1:]
    with pytest.raises(UserError, match="student"):
        Provenance.from_state(state)


def test_the_student_can_take_over_every_text():
    taught, encoder = make_vectoriser(WordSums(), TEXTS, budget=1_000), WordSums()
    vectors = Source(Provenance.of(taught), encoder).by_student().vectoriser.encode(TEXTS)
    np.testing.assert_array_equal(vectors, taught.student.encode(TEXTS))
    assert taught.is_read(TEXTS).any()
    assert not set(encoder.read) & set(TEXTS)
    with pytest.raises(UserError, match="has no student"):
        WORDS_ALONE.by_student()


def test_the_last_call_is_answered_again_unspoilt_and_is_never_saved(vectoriser):
    texts = ["late parcel van quokka", *TEXTS[:20]]
    expected = np.concatenate([block for _, block in vectoriser.blocks(texts)])
    for _ in range(3):
        np.testing.assert_array_equal(found := vectoriser.encode(texts), expected)
        found[:] = 0
    vectoriser.encoder.read.clear()
    assert b"quokka" not in pickle.dumps(vectoriser)
