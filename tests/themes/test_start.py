"""The clusters and background words that themes begin from."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from convpgds.features.pieces import Pieces
from convpgds.features.sample import Sample
from convpgds.features.tfidf import subject_terms
from convpgds.themes.background import find_background
from convpgds.themes.clusters import log_evidence, refine
from tests.themes.texts import ENGLISH, GRAMMAR, collection
from tests.training.tiny import corpus_of


def pieces_of(rows):
    corpus = corpus_of(rows, validation_share=0, test_share=0, max_tokens=100_000)
    return corpus, Sample(corpus, corpus.train).pieces


@settings(max_examples=25)
@given(st.integers(0, 2**31), st.integers(2, 12), st.integers(1, 4))
def test_evidence_is_that_of_leaving_each_row_out(seed, n_rows, n_clusters):
    rng = np.random.default_rng(seed)
    terms = rng.poisson(0.7, (n_rows, 9)).astype(np.float32)
    memberships = rng.dirichlet(np.ones(n_clusters), n_rows).astype(np.float32)
    prior, plain = (terms.sum(0)[:, None] + 1e-3) / n_clusters, []
    for row in range(n_rows):
        words = np.delete(terms, row, 0).T @ np.delete(memberships, row, 0) + prior
        plain.append(terms[row] @ np.log(words / words.sum(0)))
    np.testing.assert_allclose(log_evidence(sparse.csr_array(terms), memberships), plain, atol=1e-3)


def test_refining_mends_wrong_rows_unless_they_are_held():
    terms, truth = subject_terms(pieces_of(collection())[1].counts), np.arange(90) % 3
    begun = np.where(np.arange(90) < 20, (truth + 1) % 3, truth)
    refined = refine(terms, np.eye(3, dtype=np.float32)[begun], held=np.arange(90) == 0).argmax(1)
    assert refined.tolist() == [begun[0], *truth[1:]]


def test_the_background_is_the_grammar():
    corpus, pieces = pieces_of(collection())
    background = find_background(pieces.counts, np.eye(3)[np.arange(90) % 3])
    found = {corpus.codebook.words[word] for word in np.flatnonzero(background)[1:]}
    assert found == set(GRAMMAR["cooking"].split())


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
