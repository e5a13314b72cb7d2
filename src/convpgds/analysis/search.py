"""Finding themes by a word, their best documents, and documents like a given one."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from convpgds.errors import UserError, check_count
from convpgds.fitted.predictor import Predictor
from convpgds.text import Corpus
from convpgds.themes.edits import MAX_NAME, find_themes
from convpgds.themes.records import Theme
from convpgds.themes.shares import theme_rates, to_shares

THEME_WEIGHT = 0.2  # in a similarity; the rest is the words', which rank within a theme
VECTOR_WEIGHT = 0.75  # the part of that rest which vectors take, where there are any
ENOUGH_TOKENS = 50  # of a theme: more make a document no better an example
NEARLY_AS_OFTEN = 0.5  # of the uses of a word by the theme that has most

Scorer = Callable[[Corpus, np.ndarray], dict[str, np.ndarray]]


def matching_themes(predictor: Predictor, given: int | str) -> list[Theme]:
    """Every shown theme with this id or name; or else that lists this word; or else that uses it.

    Where several match, the caller says which, with `describe_match`.
    """
    predictor.require_themes()
    themes, word = predictor.all_themes, str(given).strip()
    word = word.lower() if predictor.codebook.tokenizer.lowercase else word
    ids = find_themes(given, themes)
    if not ids and not word.isdecimal():
        ids = [theme.id for theme in themes if any(each["word"] == word for each in theme.words)]
        ids = ids or _using(predictor, word)
    if not ids:
        known = ", ".join(str(theme.id) for theme in themes)
        raise UserError(f"{word[:MAX_NAME]!r} is no theme's id, name or word. The ids are {known}.")
    if not (shown := [theme for theme in predictor.themes if theme.id in ids]):
        raise UserError(f"Theme {ids[0]} is hidden. Show it first, with an edit.")
    return shown


def describe_match(given: int | str, themes: Sequence[Theme]) -> str:
    listed = "; ".join(f"{theme.id} ({theme.name})" for theme in themes)
    return f"{given!r} matches {'themes' if len(themes) > 1 else 'theme'} {listed}."


def _using(predictor: Predictor, word: str) -> list[int]:
    """The themes, hidden or not, that use a word most or nearly as often."""
    if word not in predictor.codebook.words:
        return []
    themes = predictor.all_themes
    rates = theme_rates(themes, predictor.model.globals)[0]
    if not (own := rates[predictor.codebook.words.index(word)]).any():
        raise UserError(f"{word!r} is a word of the background, and of no theme.")
    return [themes[m].id for m in np.flatnonzero(own >= NEARLY_AS_OFTEN * own.max())]


def similar(predictor: Predictor, query: Corpus, chunks: Iterable[Corpus], n: int) -> pd.DataFrame:
    """id, similarity, text: the `n` most like the one document of `query`, less its copies.

    A similarity runs from 0 to 1. It weighs the overlap of themes, or of topics in a model with
    no themes, and the cosine of the words, among which rare ones count most, and of
    any vectors.
    """
    if not predictor.reader.tells_of(query, [0])[0]:
        raise UserError("The text has no word that the model knows, so nothing is like it.")
    mixture = mixtures_of(predictor, query, query.test)[0]
    words, source = _words(predictor, query, query.test), predictor.source
    vector = source.of_documents(query, query.test)[0] if predictor.model.meaning else None

    def score(corpus: Corpus, rows: np.ndarray) -> dict[str, np.ndarray]:
        overlap = np.sqrt(mixtures_of(predictor, corpus, rows) * mixture).sum(1)
        cosine = (_words(predictor, corpus, rows) @ words.T).toarray()[:, 0]
        if vector is not None:
            cosine += VECTOR_WEIGHT * (
                (source.of_documents(corpus, rows) @ vector).clip(0) - cosine
            )
        copies = np.array([corpus.texts[row] == query.texts[0] for row in rows], bool)
        both = (THEME_WEIGHT * overlap + (1 - THEME_WEIGHT) * cosine).clip(max=1)
        return {"similarity": np.where(copies, np.nan, both)}

    return _best(predictor, chunks, score, n, "similarity")


def best_documents(
    predictor: Predictor, themes: Sequence[Theme], chunks: Iterable[Corpus], n: int
) -> pd.DataFrame:
    """id, share, text: the `n` that have most of these themes together, and are not too short."""
    chosen = [theme in themes for theme in predictor.themes]

    def score(corpus: Corpus, rows: np.ndarray) -> dict[str, np.ndarray]:
        tokens = predictor.theme_tokens(corpus, rows)
        share, own = to_shares(tokens)[:, chosen].sum(1, float), tokens[:, chosen].sum(1)
        return {"share": share, "rank": share**2 * np.log1p(own.clip(max=ENOUGH_TOKENS))}

    return _best(predictor, chunks, score, n, "rank").drop(columns="rank")


def _best(
    predictor: Predictor, chunks: Iterable[Corpus], score: Scorer, n: int, by: str
) -> pd.DataFrame:
    """Indexed by each document's place among all. Only the best so far are held in memory."""
    check_count("n", n)
    best, done = list[pd.DataFrame](), 0
    for corpus in chunks:
        rows = np.flatnonzero(predictor.reader.tells_of(corpus, corpus.test))
        ids, texts = ([column[row] for row in rows] for column in (corpus.ids, corpus.texts))
        table = pd.DataFrame({"id": ids, **score(corpus, rows), "text": texts}, done + rows)
        table = pd.concat([*best, table.astype({"id": str, "text": str}).dropna(subset=by)])
        best, done = [table.sort_values(by, ascending=False, kind="stable")[:n]], done + len(corpus)
    return best[0]


def mixtures_of(predictor: Predictor, corpus: Corpus, rows: np.ndarray) -> np.ndarray:
    """[n, ..] shares of the themes, or 0 without one; in a model with none, of the topics."""
    if predictor.themes:
        return np.nan_to_num(predictor.theme_shares(corpus, rows))
    return predictor.proportions(corpus, rows)


def _words(predictor: Predictor, corpus: Corpus, rows: np.ndarray) -> sparse.csr_array:
    """[n, V] unit rows: the log of each count, times the word's surprise in a long paragraph."""
    from convpgds.features.sample import Sample  # scikit-learn is slow to import
    from convpgds.features.tfidf import tf_idf

    counts = predictor.word_counts
    surprises = np.log1p(counts.sum() / 200 / counts.clip(1))
    return tf_idf(Sample(corpus, rows, whole=True).pieces.counts, surprises)
