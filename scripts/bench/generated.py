"""Random text with the sizes of real text: Zipf's words, in sentences of about 18."""

from collections.abc import Iterator

import numpy as np

from convpgds.text import Document

N_SPELLINGS = 60_000
N_SENTENCES = 200_000
N_SUBJECTS = 20
_COMMON_WORDS = 200  # half of all tokens
_SUBJECT_SHARE = 0.4  # of the other tokens


def generated_documents(n_documents: int, sentences: int = 13) -> Iterator[Document]:
    """Each has about `sentences` sentences, drawn from one pool, and one of two random labels."""
    rng = np.random.default_rng(0)
    pool = _written(*_sentences(rng))
    for number, size in enumerate(1 + rng.negative_binomial(3, 3 / (sentences + 2), n_documents)):
        text = " ".join(pool[index] for index in rng.integers(N_SENTENCES, size=size))
        yield Document(str(number), text, (str(rng.integers(2)),))


def short_documents(n_documents: int) -> Iterator[Document]:
    """Two sentences each, like news snippets. The label is the subject, which has its own words."""
    rng = np.random.default_rng(0)
    ranks, lengths = _sentences(rng)
    subjects = np.arange(N_SENTENCES).repeat(lengths) % N_SUBJECTS
    telling = (ranks >= _COMMON_WORDS) & (rng.random(len(ranks)) < _SUBJECT_SHARE)
    pool = _written(np.where(telling, ranks - ranks % N_SUBJECTS + subjects, ranks), lengths)
    places = N_SUBJECTS * rng.integers(N_SENTENCES // N_SUBJECTS, size=(n_documents, 2))
    for number, (first, second) in enumerate(places):
        subject = number % N_SUBJECTS
        text = f"{pool[first + subject]} {pool[second + subject]}"
        yield Document(str(number), text, (str(subject),))


def _sentences(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each token's rank, and each sentence's length."""
    lengths = 1 + rng.negative_binomial(4, 4 / 21, N_SENTENCES)
    return (N_SPELLINGS ** rng.random(lengths.sum())).astype(int), lengths


def _written(ranks: np.ndarray, lengths: np.ndarray) -> list[str]:
    words = np.array([f"w{rank}" for rank in range(N_SPELLINGS)], object)[ranks]
    return [f"{' '.join(each).capitalize()}." for each in np.split(words, lengths.cumsum()[:-1])]
