"""How well `passages` parts documents that were glued from four held-out articles.

    accuracy.py passages reuters.parquet --classes 6 --each 400 --themes 20

The file has `text` and `label`. No model sees a label, unless with --tie. A theme stands for the
class that has most of it in the training articles. LDA needs the `peers` extra.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import print_table
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from convpgds import ConvPGDS
from convpgds.analysis import passages
from convpgds.analysis.segmentation import marginals
from convpgds.analysis.wording import locate_sentences
from convpgds.text import Tokenizer
from scoring.lda import LDA

PIECES, FEWEST, MOST = 4, 3, 8  # of a document, and the sentences of a piece
BREAK = "\n\n"  # between any two sentences, so that it gives no piece away


class Glued(NamedTuple):
    texts: list[str]
    pieces: pd.DataFrame  # id, start, end, text, label


def read_parts(path: str, classes: int | None, each: int | None) -> dict[str, pd.DataFrame]:
    """At most `each` articles of the largest `classes`: 60% to train, and 20% in each other."""
    table = pd.read_parquet(path, columns=["text", "label"]).dropna().drop_duplicates("text")
    table = table[table["label"].isin(table["label"].value_counts().index[:classes])]
    table = table.sample(frac=1, random_state=0).groupby("label").head(each or len(table))
    names = np.array(["train"] * 3 + ["validation", "test"])[np.arange(len(table)) % 5]
    return dict(iter(table.groupby(names)))


def sentences_of(text: str, tokenizer: Tokenizer) -> list[str]:
    return [" ".join(text[s.start : s.end].split()) for s in locate_sentences(text, tokenizer)]


def glue(articles: pd.DataFrame, tokenizer: Tokenizer, n: int, snippets: bool) -> Glued:
    """A piece opens one article; or, of `snippets`, goes on into others of its class."""
    rng, pools = np.random.default_rng(0), {}
    for label, texts in articles.groupby("label")["text"]:
        own = [sentences_of(text, tokenizer) for text in texts]
        pools[label] = own if snippets else [each for each in own if len(each) >= FEWEST]
    texts, pieces = [], []
    for number in range(n):
        text = ""
        for label in rng.choice(list(pools), PIECES, replace=False):
            drawn = rng.choice(len(pools[label]), MOST if snippets else 1, replace=False)
            sentences = [sentence for place in drawn for sentence in pools[label][place]]
            piece = BREAK.join(sentences[: rng.integers(FEWEST, MOST + 1)])
            pieces.append((number, len(text), len(text) + len(piece), piece, label))
            text += piece + BREAK
        texts.append(text)
    return Glued(texts, pd.DataFrame(pieces, columns=["id", "start", "end", "text", "label"]))


def classes_of(shares: pd.DataFrame, labels: pd.Series) -> pd.Series:
    """Each theme's class, from the training articles' `shares` [n, theme ids]."""
    return shares.groupby(labels.to_numpy()).mean().idxmax()


def score(found: pd.DataFrame, classes: pd.Series, glued: Glued) -> tuple[float, float]:
    """The share of characters in a passage of the right class, and passages for each piece."""
    pairs = glued.pieces.merge(found, on="id")
    first, last = pairs[["start_x", "start_y"]].max(axis=1), pairs[["end_x", "end_y"]].min(axis=1)
    right = (last - first).clip(lower=0)[pairs["theme"].map(classes) == pairs["label"]]
    return right.sum() / glued.pieces["text"].str.len().sum(), len(found) / len(glued.pieces)


def with_ours(model: ConvPGDS, train: pd.DataFrame, glued: Glued) -> Iterator[tuple]:
    def shares(texts: pd.Series) -> pd.DataFrame:
        return model.transform_themes(texts).set_axis(model.themes()["id"], axis=1)

    classes = classes_of(shares(train["text"]), train["label"])
    yield "passages", *score(model.passages(glued.texts), classes, glued)
    leaves = model.predictor_.plan.model.leaves
    flat = np.full((leaves, leaves), 1 / leaves)
    with patch.object(passages, "theme_transitions", return_value=flat):
        yield "With flat transitions", *score(model.passages(glued.texts), classes, glued)
    yield "chains=false", *score(model.passages(glued.texts, chains=False), classes, glued)
    told = glued.pieces.assign(theme=shares(glued.pieces["text"]).fillna(0).idxmax(axis=1))
    yield "Heaviest theme of each true piece", *score(told.drop(columns="label"), classes, glued)


def with_lda(
    train: pd.DataFrame, glued: Glued, tokenizer: Tokenizer, themes: int, seed: int
) -> Iterator[tuple]:
    """tomotopy's LDA with a stop list. By sentence, and then in the chain that `passages` uses."""

    def words(text: str) -> list[str]:
        tokens = (text[t.start : t.end].lower() for each in tokenizer.spans(text) for t in each)
        return [w for w in tokens if w.isalpha() and w not in ENGLISH_STOP_WORDS]

    model = LDA(map(words, train["text"]), 500, k=themes, min_df=2, seed=seed)
    rows = [
        (number, s.start, s.end, text[s.start : s.end])
        for number, text in enumerate(glued.texts)
        for s in locate_sentences(text, tokenizer)
    ]
    found = pd.DataFrame(rows, columns=["id", "start", "end", "text"])
    lifted = model.lifted(model.infer(map(words, found["text"])))
    classes = classes_of(pd.DataFrame(model.shares), train["label"])
    yield "LDA by sentence", *score(in_runs(found, lifted.argmax(1)), classes, glued)

    rates, mixtures = model.rates.T, model.infer(map(words, glued.texts))
    scores = passages.word_scores(np.c_[np.zeros(len(rates)), rates])
    index = {word: place for place, word in enumerate(model.words)}
    known = ([index[word] for word in words(text) if word in index] for text in found["text"])
    evidence, chained = np.array([scores[each].sum(0) for each in known]), []
    for number, rows in found.groupby("id").indices.items():
        mixture = passages.own_mixture(mixtures[number], len(rows), rates.sum(0))
        steps = passages.staying(np.tile(mixture, (themes, 1)))
        chained += marginals(evidence[rows], mixture, steps).argmax(1).tolist()
    yield "LDA in the same chain", *score(in_runs(found, chained), classes, glued)


def in_runs(sentences: pd.DataFrame, themes: Sequence[int]) -> pd.DataFrame:
    """Neighbouring sentences of one theme are one passage."""
    found = sentences.assign(theme=themes)
    runs = found.groupby(found[["id", "theme"]].diff().ne(0).any(axis=1).cumsum())
    return runs.agg({"id": "first", "start": "first", "end": "last", "theme": "first"})


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path")
    parser.add_argument("--themes", type=int, default=10)
    parser.add_argument("--classes", type=int, help="keep only this many, the largest")
    parser.add_argument("--each", type=int, help="at most this many articles of a class")
    parser.add_argument("--snippets", action="store_true", help="articles too short for a piece")
    parser.add_argument("--tie", action="store_true", help="use the labels: a theme a class")
    parser.add_argument("--no-lda", action="store_true")
    parser.add_argument("--part", choices=["validation", "test"], default="test")
    parser.add_argument("--documents", type=int, default=300)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])


def run(options: Namespace) -> None:
    parts, rows = read_parts(options.path, options.classes, options.each), []
    train, tied = parts["train"], ["tie_themes=true"] * options.tie
    for seed in options.seeds:
        model = ConvPGDS(n_themes=options.themes, seed=seed, overrides=tied)
        model.fit(train["text"], train["label"] if tied else None)
        tokenizer = model.predictor_.codebook.tokenizer
        glued = glue(parts[options.part], tokenizer, options.documents, options.snippets)
        rows += with_ours(model, train, glued)
        if not (tied or options.no_lda):
            rows += with_lda(train, glued, tokenizer, options.themes, seed)
    means = pd.DataFrame(rows).groupby(0, sort=False).mean().itertuples()
    cells = ((name, f"{right:.1%}", f"{each:.2f}") for name, right, each in means)
    print_table(["Method", "Characters right", "Passages a piece"], cells)
