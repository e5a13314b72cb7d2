"""A model's results as labelled tables. A topic has its filter's id in all of them.

A document with no known word keeps its rows, with a blank for each result.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

import numpy as np
import pandas as pd

from convpgds.analysis.explanation import share_logits
from convpgds.analysis.passages import with_names
from convpgds.analysis.wording import locate_sentences
from convpgds.errors import UserError, check_choice
from convpgds.features.reading import Reading
from convpgds.fitted.predictor import Predictor
from convpgds.text import Codebook, Corpus, Document, encode
from convpgds.themes.records import LEVELS, parents_of
from convpgds.themes.sizes import place

DOCUMENTS_IN_A_CHUNK = 1_000
NO_THEME = "no_theme"  # a status
DIRECTIONS = {"forward": "next", "backward": "previous"}
"""Each chain, and the sentence that it leads to."""


def in_chunks(
    documents: Iterable[Document], codebook: Codebook, with_labels: bool = False
) -> Iterator[Corpus]:
    """Any number of documents in bounded memory. No documents give one empty chunk."""
    stream = iter(documents)
    yield encode(list(islice(stream, DOCUMENTS_IN_A_CHUNK)), codebook, with_labels)
    while chunk := list(islice(stream, DOCUMENTS_IN_A_CHUNK)):
        yield encode(chunk, codebook, with_labels)


def topic_columns(predictor: Predictor, prefix: str = "topic") -> list[str]:
    return [f"{prefix}_{k}" for k in range(predictor.n_filters)]


def embeddings(predictor: Predictor, corpus: Corpus) -> pd.DataFrame:
    """id, topic_<k>.., status. Each row's proportions sum to 1."""
    proportions = predictor.proportions(corpus, np.arange(len(corpus)))
    return with_id_and_status(pd.DataFrame(proportions, columns=topic_columns(predictor)), corpus)


def theme_columns(predictor: Predictor, level: str = "themes") -> list[str]:
    return [f"{level[:-1]}_{theme.id}" for theme in predictor.at_level(level).themes]


def theme_table(
    predictor: Predictor, corpus: Corpus, rows: np.ndarray | None = None, level: str = "themes"
) -> pd.DataFrame:
    """id, theme, theme_name, subtheme, subtheme_name, a column for each of the `level`, status.

    The theme is the heaviest, and the subtheme the heaviest in it. Each row's shares sum to 1.
    A document with no subject is blank too, with the status `no_theme`.
    """
    rows, names = np.arange(len(corpus)) if rows is None else rows, theme_columns(predictor, level)
    tokens, columns = predictor.document_themes(corpus, rows), {}
    levels = place(tokens, predictor.all_themes, predictor.model.globals)
    for noun, (themes, _, first) in zip(("theme", "subtheme"), levels, strict=True):
        ids, titles = [theme.id for theme in themes], [theme.name for theme in themes]
        columns[noun] = pd.array(ids, "Int64").take(first, allow_fill=True)
        columns[f"{noun}_name"] = pd.array(titles, "string").take(first, allow_fill=True)
    shares = pd.DataFrame(levels[LEVELS.index(level)].shares, columns=names)
    table = with_id_and_status(pd.concat([pd.DataFrame(columns), shares], axis=1), corpus, rows)
    table.loc[table["theme"].isna() & table["status"].isin(["ok", "truncated"]), "status"] = (
        NO_THEME
    )
    return table


def labelled_at(level: str, table: pd.DataFrame, predictor: Predictor) -> pd.DataFrame:
    """A table whose `theme` holds ids of this level, with their names.

    For subthemes that column becomes `subtheme`, and their own `theme` follows.
    """
    if level == "themes":
        return with_names(table, predictor)
    table = with_names(table, predictor.at_level(level))
    table = table.rename(columns={"theme": "subtheme", "theme_name": "subtheme_name"})
    parents = table["subtheme"].map(parents_of(predictor.themes)).astype(int)
    return with_names(table.assign(theme=parents), predictor)


def with_id_and_status(
    table: pd.DataFrame, corpus: Corpus, rows: np.ndarray | None = None
) -> pd.DataFrame:
    rows = np.arange(len(corpus)) if rows is None else rows
    table.insert(0, "id", pd.Series([corpus.ids[row] for row in rows.tolist()], dtype=str))
    return table.assign(status=pd.Series(corpus.status(rows), dtype=str))


def with_kept(
    table: pd.DataFrame, corpus: Corpus, rows: np.ndarray, kept: list[str]
) -> pd.DataFrame:
    """`table`, with the user's `kept` columns of the document that each of its `rows` is about."""
    if not kept:
        return table
    columns = corpus.columns.reindex(columns=kept).iloc[rows].set_axis(table.index)
    return pd.concat([table, columns], axis=1)


def directions_of(predictor: Predictor) -> list[str]:
    return list(DIRECTIONS)[: len(predictor.model.globals.transitions)]


def transitions(predictor: Predictor, direction: str) -> pd.DataFrame:
    """[topic, topic in the next or previous sentence]: Pi transposed, so rows sum to 1."""
    check_choice("direction", direction, DIRECTIONS)
    if direction not in (known := directions_of(predictor)):
        raise UserError(f"This model has no {direction} chain; model=bi_conv_pgds has both.")
    matrix = predictor.model.globals.transitions[known.index(direction)].T.cpu().numpy()
    return pd.DataFrame(matrix).rename_axis(index="topic", columns=DIRECTIONS[direction])


def factor_weights(predictor: Predictor) -> pd.DataFrame:
    """Each topic's share of the training tokens, its best phrase, and v for each layer."""
    weights, phrases = predictor.usage
    names = [f"factor_weight_{name}" for name in directions_of(predictor)] or ["factor_weight"]
    v = predictor.model.globals.factor_weights.cpu().numpy()
    best = [each[0]["text"] if each else "" for each in phrases]
    columns = {"topic": range(len(weights)), "phrase": best, "proportion": weights}
    return pd.DataFrame(columns | dict(zip(names, v, strict=True)))


def sentences(predictor: Predictor, corpus: Corpus, reading: Reading) -> pd.DataFrame:
    """id, sentence, text, weight_<k>..; with a classifier also predicted, attention and share."""
    batch, rows = reading.batch, []
    for row in batch.keys.tolist():
        text = corpus.texts[row]
        located = locate_sentences(text, predictor.codebook.tokenizer)
        name = corpus.ids[row]
        rows += [(name, t, text[each.start : each.end]) for t, each in enumerate(located)]
    table = pd.DataFrame(rows, columns=["id", "sentence", "text"])
    table = table.astype({"id": str, "sentence": int, "text": str})
    if predictor.can_classify:
        shares, owners = share_logits(predictor, reading), batch.sentence_of_position.cpu()
        classes = shares.classes[batch.document_of_sentence.cpu().numpy()]
        table["predicted"] = pd.array(np.array(predictor.codebook.classes)[classes], "string")
        table["attention"] = shares.sentence_attention
        table["share"] = np.bincount(owners, shares.cells.sum(1), len(table)).astype(float)
        if predictor.classifies_by_meaning:
            table["meaning"] = shares.meaning
    weights = reading.sentence_weights.cpu().numpy()
    table = table.join(pd.DataFrame(weights, columns=topic_columns(predictor, "weight")))
    readable = reading.readable[batch.document_of_sentence].cpu().numpy()
    return table.iloc[:, :3].join(table.iloc[readable, 3:])


def class_marks(corpus: Corpus, indices: np.ndarray) -> np.ndarray:
    """bool [n, classes] each document's given classes. A class that training never saw has none."""
    targets = corpus.targets(indices)
    if corpus.codebook.multilabel:
        return targets > 0
    return targets[:, None] == np.arange(len(corpus.codebook.classes))


def predicted_marks(logits: np.ndarray, multilabel: bool) -> np.ndarray:
    """bool [n, classes]"""
    return logits > 0 if multilabel else logits.argmax(1)[:, None] == np.arange(logits.shape[1])


class PairCounter:
    """Counts adjacent sentences by the heaviest filter of each, and by their document's class.

    An unlabelled document counts under its predicted class. Without classes, all are `all`.
    One with no known word does not count.
    """

    def __init__(self, predictor: Predictor, corpus: Corpus) -> None:
        self._classifier, self._corpus = predictor.classifier, corpus
        self._counts: Counter[tuple[int, int, int]] = Counter()

    def add(self, reading: Reading) -> None:
        batch = reading.batch
        rows, codebook = batch.keys.cpu().numpy(), self._corpus.codebook
        marks = class_marks(self._corpus, rows) if codebook.classes else np.ones((len(rows), 1))
        if self._classifier is not None:
            logits = self._classifier.logits(reading).cpu().numpy()
            guesses = predicted_marks(logits, codebook.multilabel)
            marks = np.where(self._corpus.labelled[rows, None], marks, guesses)
        filters, bounds = reading.sentence_weights.argmax(1).tolist(), batch.document_offsets
        own = [filters[start:end] for start, end in pairwise(bounds.tolist())]
        for j, number in np.argwhere(marks * reading.readable.cpu().numpy()[:, None]).tolist():
            self._counts.update((*pair, number) for pair in pairwise(own[j]))

    def table(self) -> pd.DataFrame:
        """filter, next_filter, class, count; with no row for a count of 0."""
        names = self._corpus.codebook.classes or ["all"]
        rows = [(k, after, names[c], n) for (k, after, c), n in sorted(self._counts.items())]
        return pd.DataFrame(rows, columns=["filter", "next_filter", "class", "count"])
