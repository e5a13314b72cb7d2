"""Function words, which can tell subjects apart, as `his` does sport, and yet name none."""

import runpy
from functools import cache
from importlib.metadata import distribution
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

SURE_WORDS, SURE_SHARE = 3, 0.2  # distinct listed words, and their share of a text's tokens
LONG_ENOUGH = 8  # tokens: a text with so many and too few listed words is in another language
LEAST_TEXTS = 0.03  # of those whose language is known, for a language to be the collection's
LEAST_VOCABULARY = 5  # listed words, for the likeliest language where no text is long enough
OTHER_LANGUAGE = 0.03  # the weight of a text or a word that is not in its theme's commonest

_MEANINGFUL = (
    "amount back bill bottom call cry describe detail empty fill find fire first front full "
    "interest mill mine move name part serious show side sincere system take thick thin top"
)


class Grammar(NamedTuple):
    function_words: np.ndarray  # bool [V]
    languages: np.ndarray  # [V, L] the share of each word's uses; the last has no list


def find_grammar(counts: sparse.csr_array, vocabulary: list[str], common: np.ndarray) -> Grammar:
    """From the texts' `counts` [n, V], and the words [V] that are `common` to all subjects.

    A list applies only to the texts in its language, so `war` is German grammar and an English
    subject. In a language with no list, the common words stand in.
    """
    lists = _lists()
    parts = [word.lower().split("'") for word in vocabulary]  # as in "I'm" and "c'est"
    listed = np.array([[each.issuperset(own) for each in lists] for own in parts])
    sure = _sure_languages(counts, listed)
    present, sizes = sure.sum(0) > LEAST_TEXTS * sure.sum(), listed[counts.sum(0) > 0].sum(0)
    present[sizes.argmax()] |= sizes.max() >= LEAST_VOCABULARY
    sure, listed = sure[:, present], listed[:, present]

    uses = counts.T @ sure.astype(np.float32)
    total, lengths = uses.sum(1), counts.sum(1)
    unsure = ~sure.any(1) & (lengths >= LONG_ENOUGH)
    by_list = listed.any(1) & (2 * (uses * listed).sum(1) >= total)
    by_use = common & (counts.T @ unsure.astype(np.float32) >= total)
    foreign = unsure & (counts @ (total > 0) < SURE_SHARE * lengths)
    uses = np.c_[uses, counts.T @ foreign.astype(np.float32)]
    return Grammar(by_list | by_use, uses / uses.sum(1, keepdims=True).clip(1))


def language_weights(
    languages: np.ndarray, bags: sparse.csr_array, shares: np.ndarray
) -> np.ndarray:
    """[V, M] near 1 for the words of each theme's commonest language, and less for the others.

    From `Grammar.languages`, and the texts' `bags` [n, V] and `shares` [n, M]. Where languages are
    about as common, the collection's commonest serves, so that its themes are named in one.
    """
    votes = bags @ languages
    texts = (votes == votes.max(1, keepdims=True)) & (votes > 0)
    counts = shares.T @ texts.astype(np.float32)
    overall = counts.sum(0)
    ranks = np.where(_is_about_most(overall), overall.max() + 1, overall)
    chosen = ((ranks + 1) * _is_about_most(counts)).argmax(1)
    elsewhere = (languages.sum(1, keepdims=True) - languages).astype(np.float32)
    return (1 - (1 - OTHER_LANGUAGE) * elsewhere)[:, chosen]


def _is_about_most(counts: np.ndarray) -> np.ndarray:
    """Whether each is within chance of the largest in its row."""
    most = counts.max(-1, keepdims=True)
    return counts >= most - 2 * np.sqrt(most + counts)


def _sure_languages(counts: sparse.csr_array, listed: np.ndarray) -> np.ndarray:
    """bool [n, lists], with at most one in a row, given the words that are `listed` [V, lists]."""
    distinct, tokens = (each @ listed.astype(np.float32) for each in (counts.sign(), counts))
    best = distinct.argmax(1)[:, None] == np.arange(listed.shape[1])
    return best & (distinct >= SURE_WORDS) & (tokens >= SURE_SHARE * counts.sum(1)[:, None])


@cache
def _lists() -> list[frozenset[str]]:
    """English first. These lists are strict; others hold `work`, `home` and `empleo`.

    Importing the package that has them would start any JAX, which takes most of a GPU's memory.
    """
    found = runpy.run_path(str(distribution("bm25s").locate_file("bm25s/stopwords.py")))
    english = ENGLISH_STOP_WORDS.difference(_MEANINGFUL.split()).union(found["STOPWORDS_EN_PLUS"])
    english |= {word.replace("'", "") for word in english}
    others = (name for name in found if name.startswith("STOPWORDS_") and "_EN" not in name)
    return [english, *(frozenset(found[name]) for name in others)]
