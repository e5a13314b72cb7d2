"""Documents as the page holds them: the text, and what the model makes of its parts."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from convpgds.analysis.coding import OTHER
from convpgds.fitted.predictor import Predictor
from convpgds.kernels.records import FILTER
from convpgds.report.layout import LEAST_MAPPED, place_documents
from convpgds.report.reasons import Record, add_reasons, whole_numbers, word_steps
from convpgds.report.selection import MOST_CHARACTERS, ROOM
from convpgds.report.shown_text import ShownText
from convpgds.text import Corpus
from convpgds.text.batches import in_blocks
from convpgds.themes.sizes import place

MOST_LISTED = 12  # themes, subthemes or topics of one document
_LEAST_SHARE = 0.02
_MOST_IN_A_CELL = 300  # characters of a kept column or an id


def bytes_a_token(predictor: Predictor) -> int:
    """About what a record spends on each word, beside the word itself."""
    return 14 if predictor.can_classify else 0 if predictor.themes else 7


def describe_documents(
    predictor: Predictor,
    corpus: Corpus,
    facets: pd.DataFrame,
    columns: list[str],
    passages: pd.DataFrame | None,
) -> list[Record]:
    """Those of `facets`. It is indexed by row, as are the `passages` of a model with themes."""
    rows = facets.index.to_numpy(np.int64)
    written = [corpus.texts[row] for row in rows]
    longest = _longest([len(text) for text in written], bytes_a_token(predictor))
    texts = [ShownText(text[:longest]) for text in written]
    records = _identities(corpus, facets, columns)
    for record, shown, text in zip(records, texts, written, strict=True):
        record |= {"text": shown.text, "cut": max(len(text) - longest, 0)}

    classed = ["predicted" in record or record["status"] == OTHER for record in records]
    if any(classed):  # by its vector, a document may have a class and no known word
        add_reasons(predictor, corpus, *_only(classed, records, texts), longest)
    if passages is not None:
        _add_passages(records, passages, texts, longest)
        _add_themes(predictor, corpus, sorted(records, key=lambda record: record["row"]))
    else:
        _add_topics(predictor, corpus, *_only(corpus.readable(rows), records, texts), longest)
        for record in records:
            record |= {key: record.get(key, []) for key in ("words", "topics", "filters")}
    return records


def _only(
    chosen: Any, records: list[Record], texts: list[ShownText]
) -> tuple[list[Record], list[ShownText]]:
    return list(compress(records, chosen)), list(compress(texts, chosen))


def _add_passages(
    records: list[Record], passages: pd.DataFrame, texts: list[ShownText], longest: int
) -> None:
    stretches = passages[["start", "end", "theme", "probability"]].to_numpy()
    own = passages.groupby(level=0).indices
    for record, text in zip(records, texts, strict=True):
        found = stretches[own.get(record["row"], [])]
        found = found[found[:, 0] < longest]
        columns = text.places(found[:, :2]), found[:, 2], 100 * found[:, 3]
        record["passages"] = whole_numbers(np.column_stack(columns))


def _add_themes(predictor: Predictor, corpus: Corpus, records: list[Record]) -> None:
    """Each one's shares at both levels, and its `place` on the map."""
    rows = np.array([record["row"] for record in records], np.int64)
    tokens = predictor.document_themes(corpus, rows)
    levels = place(tokens, predictor.all_themes, predictor.model.globals)
    for key, (themes, shares, _) in zip(("themes", "subthemes"), levels, strict=True):
        ids = [theme.id for theme in themes]
        for record, own in zip(records, shares, strict=True):
            record[key] = _heaviest(own, ids)
    if (mapped := levels[0].heaviest >= 0).sum() >= LEAST_MAPPED:
        places = place_documents(predictor, corpus, rows[mapped]).tolist()
        for record, own in zip(compress(records, mapped), places, strict=True):
            record["place"] = own


def _add_topics(
    predictor: Predictor,
    corpus: Corpus,
    records: list[Record],
    texts: list[ShownText],
    longest: int,
) -> None:
    rows = np.array([record["row"] for record in records], np.int64)
    for record, text, filters in zip(
        records, texts, _filters(predictor, corpus, rows), strict=True
    ):
        if "words" not in record:
            sentences = corpus.codebook.tokenizer.spans(corpus.texts[record["row"]])
            spans = [token[1:] for tokens in sentences for token in tokens]
            record["words"] = word_steps(np.array(spans, int).reshape(-1, 2), text, longest)
        record["topics"] = _heaviest(np.bincount(filters) / max(len(filters), 1))
        record["filters"] = filters[: len(record["words"]) // 2].tolist()


def _longest(lengths: list[int], bytes_a_token: int) -> int:
    """Documents that the user chose may overflow the room, and then share it."""
    room, longest = 1.3 * ROOM / (1 + bytes_a_token / 6), MOST_CHARACTERS
    while np.minimum(lengths, longest).sum() > room and longest > 2_000:
        longest = longest * 9 // 10
    return longest


def _identities(corpus: Corpus, facets: pd.DataFrame, columns: list[str]) -> list[Record]:
    """`label` is as written, for where it is no class of a classifier."""
    rows = facets.index.tolist()
    cells = corpus.columns[columns].iloc[rows].fillna("").to_numpy().tolist()
    records = [
        {
            "row": row,
            "id": corpus.ids[row][:_MOST_IN_A_CELL],
            "status": status,
            "columns": [cell[:_MOST_IN_A_CELL] for cell in kept],
            "label": corpus.label_names[label][:_MOST_IN_A_CELL] if label >= 0 else None,
        }
        for row, status, kept, label in zip(
            rows, facets["status"], cells, corpus.written_labels[rows].tolist(), strict=True
        )
    ]
    if "class" in facets:
        for record, chosen, given in zip(records, facets["class"], facets["given"], strict=True):
            record |= {} if chosen is None else {"predicted": chosen}
            record |= {} if given is None else {"given": given, "label": None}
    return records


def _heaviest(shares: np.ndarray, ids: Any = None) -> list[list[float]]:
    best = np.argsort(-shares, kind="stable")[:MOST_LISTED]
    return [
        [int(k if ids is None else ids[k]), round(float(shares[k]), 3)]
        for k in best[shares[best] >= _LEAST_SHARE]
    ]


def _filters(predictor: Predictor, corpus: Corpus, rows: np.ndarray) -> Iterator[np.ndarray]:
    """For each document, a sample of the filter behind each token."""
    for block in in_blocks(corpus, rows, predictor.n_filters):
        batch = predictor.reader.batch(corpus, block)
        filters = predictor.reader.sampler.infer(batch).assignments[:, FILTER].cpu().numpy()
        yield from np.split(filters, np.cumsum(corpus.token_counts[block])[:-1])
