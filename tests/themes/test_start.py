"""The clusters and background words that themes begin from."""

import numpy as np
from scipy import sparse

from convpgds.features.pieces import Pieces
from convpgds.features.sample import Sample
from convpgds.themes.background import find_background
from tests.themes.texts import ENGLISH, GRAMMAR, collection
from tests.training.tiny import corpus_of


def pieces_of(rows):
    corpus = corpus_of(rows, validation_share=0, test_share=0, max_tokens=100_000)
    return corpus, Sample(corpus, corpus.train).pieces


def test_the_background_is_the_grammar():
    corpus, pieces = pieces_of(collection())
    background = find_background(pieces.counts, np.eye(3)[np.arange(90) % 3])
    found = {corpus.codebook.words[word] for word in np.flatnonzero(background)[1:]}
    assert found == set(GRAMMAR["cooking"].split())


def test_a_dominant_subjects_words_are_no_background():
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(3), [700, 150, 150])
    chances = np.array([[0, 0.9, 0.4, 0.02, 0.02], [0, 0.9, 0.04, 0.9, 0], [0, 0.9, 0.04, 0, 0.9]])
    counts = sparse.csr_array(1.0 * (rng.random((1000, 5)) < chances[subjects]))
    assert find_background(counts, np.eye(3)[subjects]).tolist() == [1, 1, 0, 0, 0]


def test_a_long_document_is_cut_and_its_style_is_no_subject():
    """Each speech treats all three subjects in turn, in one of two speakers' manners."""
    speeches = []
    for seed in range(8):
        parts = collection(n=3, sentences=30, everywhere=("hence", "folks")[seed % 2], seed=seed)
        speeches.append((" ".join(text for text, _ in parts), ()))
    corpus, pieces = pieces_of(speeches)
    assert pieces.counts.sum() == corpus.token_counts.sum()
    assert np.bincount(pieces.documents).min() >= 5
    focus = dict(zip(corpus.codebook.words, pieces.focus(), strict=True))
    subjects = [focus[word] for word in ENGLISH["cooking"].split()[1:]]
    assert max(focus["hence"], focus["folks"]) < 0.05 < 0.2 < min(subjects)


def test_whole_documents_give_every_word_full_focus():
    assert (Pieces(sparse.csr_array(np.eye(3)), np.arange(3)).focus() == 1).all()
