"""Each theme's phrases, as they were written."""

from collections import Counter
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pandas as pd
import regex

from convpgds.text import Corpus, Token
from convpgds.text.patterns import UNSPACED

PHRASES_KEPT = 10
LONGEST = 4  # tokens
_CANDIDATES = 40
_BOUND_SHARE = 0.08  # of a background word's uses, as `hard` has in `hard drive`
_WHOLE_SHARE = 0.7  # a longer phrase with this share of a shorter one's documents replaces it
_LONG = 1_000  # tokens; finding a spelling means tokenising its document again
_COPIES = 10  # the most occurrences that vote on the spelling
_UNBROKEN = regex.compile(r"(?:[\w\p{M}'’&+#/-]|(?<=\b\w{1,3})\.|(?<!-) (?!-))+")
_TWO_WORDS = regex.compile(rf"\p{{L}}\S+ .*\p{{L}}[\p{{L}}\p{{M}}]|{UNSPACED}.*{UNSPACED}")


def find_phrases(
    corpus: Corpus, indices: np.ndarray, token_themes: np.ndarray, n_themes: int
) -> list[list[dict[str, Any]]]:
    """[M] lists of {text, count}, given the theme of each token in `indices`, or -1 [N].

    A count is of documents. In choosing phrases, a sentence that many documents repeat counts once,
    as a signature should, and a phrase that other themes share counts for less.
    """
    batch = corpus.batch(indices)
    words, owners = batch.words.numpy(), batch.document_of_sentence[batch.sentence_of_entry].numpy()
    firsts, columns = batch.entry_offsets[batch.document_offsets].numpy(), batch.columns.numpy()
    spans = pd.concat(
        _spans(words, columns, token_themes, length) for length in range(2, LONGEST + 1)
    )
    sentences = batch.sentence_of_entry.numpy()
    wordings = np.bincount(sentences, np.sqrt(words + 0.5))[sentences]  # equal for equal sentences
    spans = spans.assign(document=owners[spans["start"]], wording=wordings[spans["start"]])
    spans = _ranked(spans.assign(long=corpus.token_counts[indices][spans["document"]] // _LONG))

    @lru_cache(maxsize=256)
    def tokens_of(document: int) -> tuple[str, list[Token]]:
        text = corpus.texts[indices[document]]
        return text, list(chain.from_iterable(corpus.codebook.tokenizer.spans(text)))

    def as_written(copies: pd.DataFrame) -> str:
        """By a vote, in which headlines and the openings of sentences count for little."""
        votes: Counter[str] = Counter()
        for document, start, length in copies[["document", "start", "length"]].values[:_COPIES]:
            (text, tokens), first = tokens_of(document), start - firsts[document]
            form = " ".join(text[tokens[first].start : tokens[first + length - 1].end].split())
            votes[form] += 1 if form.isupper() else 4 if columns[start] == 0 else 10
            if votes[form] >= 20:
                break
        return votes.most_common(1)[0][0]

    found: list[list[dict[str, Any]]] = [[] for _ in range(n_themes)]
    for theme, own in spans.groupby("theme"):
        own = own[own["key"].isin(own["key"].unique()[:_CANDIDATES])]
        for copies in _distinct([each for _, each in own.groupby("key", sort=False)], words):
            text = as_written(copies)
            if _UNBROKEN.fullmatch(text) and _TWO_WORDS.search(text):
                found[theme].append({"text": text, "count": len(copies)})
            if len(found[theme]) == PHRASES_KEPT:
                break
    return [sorted(phrases, key=lambda phrase: -phrase["count"]) for phrases in found]


def _spans(words: np.ndarray, columns: np.ndarray, themes: np.ndarray, length: int) -> pd.DataFrame:
    """Runs of `length` known words in one sentence that hold one theme, and else the background.

    An end may be a background word only if this phrase is one of that word's main uses.
    """
    starts = np.flatnonzero(columns >= length - 1) - (length - 1)
    starts = starts[(themes[starts] >= 0) | (themes[starts + length - 1] >= 0)]
    places = starts[:, None] + np.arange(length)
    inside, theme = themes[places], themes[places].max(1, initial=-1)
    pure = (((inside == theme[:, None]) | (inside < 0)) & (words[places] > 0)).all(1)
    starts, theme, inside, run = starts[pure], theme[pure], inside[pure], words[places[pure]]
    keys = (run.astype(np.uint64) * np.uint64(1_000_003) ** np.arange(length, dtype=np.uint64)).sum(
        1
    )
    _, which, uses = np.unique(keys, return_inverse=True, return_counts=True)
    bound = uses[which, None] >= np.maximum(_BOUND_SHARE * np.bincount(words)[run], 3)
    closed = ((inside >= 0) | bound)[:, [0, -1]].all(1)
    spans = {"theme": theme, "key": keys.view(np.int64), "start": starts, "length": length}
    return pd.DataFrame(spans)[closed]


def _ranked(spans: pd.DataFrame) -> pd.DataFrame:
    """A row for each phrase in each document: best first, and its long documents last."""
    spans = spans[spans.duplicated("key", keep=False)].drop_duplicates(["theme", "key", "document"])
    phrases = spans.groupby(["theme", "key"])["wording"]
    counts, wordings = phrases.transform("size"), phrases.transform("nunique")
    ownership = counts / spans.groupby("key")["key"].transform("size")
    spans = spans.assign(score=wordings * ownership**2)[counts > 1]
    return spans.sort_values(
        ["score", "length", "key", "long"], ascending=[False, False, True, True], kind="stable"
    )


def _distinct(candidates: list[pd.DataFrame], words: np.ndarray) -> list[pd.DataFrame]:
    """Whole phrases in place of their parts, and one phrase for a signature or a standard line."""

    def pairs(copies: pd.DataFrame) -> set[tuple[int, int]]:
        start, length = copies["start"].iat[0], copies["length"].iat[0]
        return set(pairwise(words[start : start + length].tolist()))

    described = [(copies, pairs(copies), set(copies["document"])) for copies in candidates]
    kept: list[tuple[pd.DataFrame, set[tuple[int, int]], set[int]]] = []
    for copies, own, documents in described:
        part = any(own < p and len(d) >= _WHOLE_SHARE * len(documents) for _, p, d in described)
        echo = any(own & p or len(d & documents) > 0.8 * len(d) > 3 for _, p, d in kept)
        if not part and not echo:
            kept.append((copies, own, documents))
    return [copies for copies, _, _ in kept]
