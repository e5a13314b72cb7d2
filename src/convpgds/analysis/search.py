"""Finding a theme by a word, its best documents, and documents like a given one."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from scipy import sparse

from convpgds.analysis.edits import find_theme
from convpgds.analysis.themes import theme_rates
from convpgds.errors import UserError, check_count
from convpgds.predict.predictor import Predictor
from convpgds.predict.themes import to_shares
from convpgds.text import Corpus

THEME_WEIGHT = 0.2  # in a similarity; the rest is the words', which rank within a theme
ENOUGH_TOKENS = 50  # of a theme: more make a document no better an example

Scorer = Callable[[Corpus, np.ndarray], dict[str, np.ndarray]]


def choose_theme(predictor: Predictor, given: int | str) -> int:
    """The id of the shown theme with this id or name, or else the one that uses this word most."""
    predictor.require_themes()
    ids, words = [theme.id for theme in predictor.themes], predictor.codebook.words
    try:
        number = find_theme(given, predictor.all_themes)
    except UserError:
        word = str(given).lower() if predictor.codebook.tokenizer.lowercase else str(given)
        if word.isdecimal() or word not in words:
            raise
        if not (rates := theme_rates(predictor)[0][words.index(word)]).any():
            raise UserError(f"{word!r} is a word of the background, and of no theme.") from None
        return ids[rates.argmax()]
    if number not in ids:
        raise UserError(f"Theme {number} is hidden. Show it first, with an edit.")
    return number


def similar(predictor: Predictor, query: Corpus, chunks: Iterable[Corpus], n: int) -> pd.DataFrame:
    """id, similarity, text: the `n` most like the one document of `query`, less its copies.

    A similarity runs from 0 to 1. It weighs the overlap of themes, or of topics in a model with
    no themes, and the cosine of the words, among which rare ones count most.
    """
    if not query.readable([0])[0]:
        raise UserError("The text has no word that the model knows, so nothing is like it.")
    mixture = _mixtures(predictor, query, query.test)[0]
    words = _words(predictor, query, query.test)

    def score(corpus: Corpus, rows: np.ndarray) -> dict[str, np.ndarray]:
        overlap = np.sqrt(_mixtures(predictor, corpus, rows) * mixture).sum(1)
        cosine = (_words(predictor, corpus, rows) @ words.T).toarray()[:, 0]
        copies = np.array([corpus.texts[row] == query.texts[0] for row in rows], bool)
        both = (THEME_WEIGHT * overlap + (1 - THEME_WEIGHT) * cosine).clip(max=1)
        return {"similarity": np.where(copies, np.nan, both)}

    return _best(chunks, score, n, "similarity")


def best_documents(
    predictor: Predictor, theme: int | str, chunks: Iterable[Corpus], n: int
) -> pd.DataFrame:
    """id, share, text: the `n` that have most of the theme, and are not too short."""
    m = [each.id for each in predictor.themes].index(choose_theme(predictor, theme))

    def score(corpus: Corpus, rows: np.ndarray) -> dict[str, np.ndarray]:
        tokens = predictor.theme_tokens(corpus, rows)
        share = to_shares(tokens)[:, m].astype(float)
        return {"share": share, "rank": share**2 * np.log1p(tokens[:, m].clip(max=ENOUGH_TOKENS))}

    return _best(chunks, score, n, "rank").drop(columns="rank")


def _best(chunks: Iterable[Corpus], score: Scorer, n: int, by: str) -> pd.DataFrame:
    """Indexed by each document's place among all. Only the best so far are held in memory."""
    check_count("n", n)
    best, done = list[pd.DataFrame](), 0
    for corpus in chunks:
        rows = np.flatnonzero(corpus.readable(corpus.test))
        ids, texts = ([column[row] for row in rows] for column in (corpus.ids, corpus.texts))
        table = pd.DataFrame({"id": ids, **score(corpus, rows), "text": texts}, done + rows)
        table = pd.concat([*best, table.astype({"id": str, "text": str}).dropna(subset=by)])
        best, done = [table.sort_values(by, ascending=False, kind="stable")[:n]], done + len(corpus)
    return best[0]


def _mixtures(predictor: Predictor, corpus: Corpus, rows: np.ndarray) -> np.ndarray:
    if predictor.themes:
        return np.nan_to_num(predictor.theme_shares(corpus, rows))
    return predictor.proportions(corpus, rows)


def _words(predictor: Predictor, corpus: Corpus, rows: np.ndarray) -> sparse.csr_array:
    """[n, V] unit rows: the log of each count, times the word's surprise in a long paragraph."""
    counts = predictor.word_counts
    weights = np.log1p(counts.sum() / 200 / counts.clip(1))
    weights[0] = 0  # the unknown word
    words = corpus.batch(rows).words.numpy()
    owners = np.arange(len(rows)).repeat(corpus.token_counts[rows])
    bags = sparse.csr_array((np.ones(len(words)), (owners, words)), (len(rows), len(counts)))
    bags.data = (1 + np.log(bags.data)) * weights[bags.indices]
    bags.data /= np.sqrt(bags.power(2).sum(1)).repeat(np.diff(bags.indptr))
    return bags
