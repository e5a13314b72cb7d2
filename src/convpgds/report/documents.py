"""Documents as the page holds them: the original text, and what the model makes of its parts.

Places in a text count UTF-16 units, as a browser does.
"""

from collections.abc import Callable, Iterator
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from convpgds.analysis.explanation import Explanation, explain
from convpgds.analysis.frames import NO_THEME, class_marks, predicted_marks
from convpgds.fitted.predictor import Predictor
from convpgds.kernels.records import FILTER
from convpgds.networks.heads import MeanHead
from convpgds.report.selection import MOST_CHARACTERS, ROOM
from convpgds.text import Corpus
from convpgds.text.batches import in_blocks

Record = dict[str, Any]
_Units = Callable[[Any], np.ndarray]

MOST_LISTED = 6  # themes or topics of one document
_LEAST_SHARE = 0.02
_MOST_IN_A_CELL = 300  # characters of a kept column or an id
_FOR, _AGAINST = 5, 3  # phrases


def bytes_a_token(predictor: Predictor) -> int:
    """About what a record spends on each word, beside the word itself."""
    return 14 if predictor.can_classify else 0 if predictor.themes else 7


def attends(predictor: Predictor) -> bool:
    """Whether its classifier heeds some words more than others."""
    return predictor.model.head is not None and not isinstance(predictor.model.head, MeanHead)


def describe_documents(
    predictor: Predictor,
    corpus: Corpus,
    rows: np.ndarray,
    columns: list[str],
    shares: pd.DataFrame | None,
    passages: pd.DataFrame | None,
) -> list[Record]:
    """With themes, `shares` [row, theme id] and `passages` are indexed by row and cover `rows`."""
    texts = [corpus.texts[row] for row in rows]
    longest = _longest([len(text) for text in texts], bytes_a_token(predictor))
    units = [_units(text[:longest]) for text in texts]
    records = _identities(corpus, rows, columns)
    for record, text in zip(records, texts, strict=True):
        record |= {"text": text[:longest], "cut": max(len(text) - longest, 0)}

    readable = corpus.readable(rows)
    known = list(compress(records, readable)), rows[readable], list(compress(units, readable))
    if predictor.can_classify and readable.any():
        _add_classes(predictor, corpus, *known, longest)
    if shares is not None and passages is not None:
        _add_themes(records, shares.loc[rows], passages, units, longest)
    else:
        _add_topics(predictor, corpus, *known, longest)
        for record in compress(records, ~readable):
            record |= {"words": [], "topics": [], "filters": []}
    return records


def _add_themes(
    records: list[Record],
    shares: pd.DataFrame,
    passages: pd.DataFrame,
    units: list[_Units],
    longest: int,
) -> None:
    stretches = passages[["start", "end", "theme", "probability"]].to_numpy()
    own, ids = passages.groupby(level=0).indices, shares.columns.tolist()
    for record, place, share in zip(records, units, shares.to_numpy(), strict=True):
        found = stretches[own.get(record["row"], [])]
        found = found[found[:, 0] < longest]
        columns = place(found[:, 0]), place(found[:, 1]), found[:, 2], 100 * found[:, 3]
        record |= {"passages": _whole(np.column_stack(columns)), "themes": _heaviest(share, ids)}
        if np.isnan(share).any() and record["status"] in ("ok", "truncated"):
            record["status"] = NO_THEME


def _add_topics(
    predictor: Predictor,
    corpus: Corpus,
    records: list[Record],
    rows: np.ndarray,
    units: list[_Units],
    longest: int,
) -> None:
    for record, place, filters in zip(
        records, units, _filters(predictor, corpus, rows), strict=True
    ):
        if "words" not in record:
            sentences = corpus.codebook.tokenizer.spans(corpus.texts[record["row"]])
            spans = [token[1:] for tokens in sentences for token in tokens]
            record["words"] = _steps(np.array(spans, int).reshape(-1, 2), place, longest)
        record["topics"] = _heaviest(np.bincount(filters) / max(len(filters), 1))
        record["filters"] = filters[: len(record["words"]) // 2].tolist()


def _add_classes(
    predictor: Predictor,
    corpus: Corpus,
    records: list[Record],
    rows: np.ndarray,
    units: list[_Units],
    longest: int,
) -> None:
    codebook, logits = corpus.codebook, predictor.logits(corpus, rows).numpy()
    marks = zip(
        class_marks(corpus, rows), predicted_marks(logits, codebook.multilabel), strict=True
    )
    for record, place, (given, predicted), why in zip(
        records, units, marks, explain(predictor, corpus, rows), strict=True
    ):
        if given.any() or (corpus.labelled[record["row"]] and codebook.multilabel):
            record |= {"given": np.flatnonzero(given).tolist(), "label": None}
        record["predicted"] = np.flatnonzero(predicted).tolist()
        record["words"] = _steps(why.words[["start", "end"]].to_numpy(), place, longest)
        record["why"] = _reasons(why, codebook.classes, place, len(record["words"]) // 2)
        if not attends(predictor):
            record["why"]["attention"] = []


def _longest(lengths: list[int], bytes_a_token: int) -> int:
    """Documents that the user chose may overflow the room, and then share it."""
    room, longest = 1.3 * ROOM / (1 + bytes_a_token / 6), MOST_CHARACTERS
    while np.minimum(lengths, longest).sum() > room and longest > 2_000:
        longest = longest * 9 // 10
    return longest


def _identities(corpus: Corpus, rows: np.ndarray, columns: list[str]) -> list[Record]:
    """`label` is as written, for where it is no class of a classifier."""
    cells = corpus.columns[columns].iloc[rows].fillna("").to_numpy().tolist()
    labels = corpus.written_labels[rows].tolist()
    return [
        {
            "row": row,
            "id": corpus.ids[row][:_MOST_IN_A_CELL],
            "status": status,
            "columns": [cell[:_MOST_IN_A_CELL] for cell in kept],
            "label": corpus.label_names[label][:_MOST_IN_A_CELL] if label >= 0 else None,
        }
        for row, status, kept, label in zip(
            rows.tolist(), corpus.status(rows), cells, labels, strict=True
        )
    ]


def _units(text: str) -> _Units:
    """From places in characters. Those beyond `text` come to its end."""
    codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    wide = np.flatnonzero(codes > 0xFFFF)
    return lambda places: np.minimum(places, len(text)) + np.searchsorted(wide, places)


def _whole(values: Any) -> list[Any]:
    return np.nan_to_num(np.asarray(values, float)).round().astype(int).tolist()


def _heaviest(shares: np.ndarray, ids: Any = None) -> list[list[float]]:
    best = np.argsort(-shares, kind="stable")[:MOST_LISTED]
    return [
        [int(k if ids is None else ids[k]), round(float(shares[k]), 3)]
        for k in best
        if shares[k] >= _LEAST_SHARE
    ]


def _filters(predictor: Predictor, corpus: Corpus, rows: np.ndarray) -> Iterator[np.ndarray]:
    """For each document, a sample of the filter behind each token."""
    for block in in_blocks(corpus, rows, predictor.n_filters):
        batch = predictor.reader.batch(corpus, block)
        filters = predictor.reader.sampler.infer(batch).assignments[:, FILTER].cpu().numpy()
        yield from np.split(filters, np.cumsum(corpus.token_counts[block])[:-1])


def _steps(spans: np.ndarray, place: _Units, longest: int) -> list[int]:
    """The gap before each word and its length, in turn, from `spans` [n, 2]."""
    return np.diff(place(spans[spans[:, 1] <= longest]).ravel(), prepend=0).tolist()


def _reasons(why: Explanation, classes: list[str], place: _Units, n_words: int) -> Record:
    """A word's evidence is from -9 to 9 of the document's largest, and its attention from 0 to 9
    of its sentence's largest.
    """
    shares, attention, owners = (
        why.words[c].to_numpy() for c in ("share", "attention", "sentence")
    )
    most = np.zeros(len(why.sentences))
    np.fmax.at(most, owners, attention)
    lines = why.sentences[["start", "end", "share", "attention", "meaning"]].to_numpy(float)
    lines = lines[: owners[n_words - 1] + 1 if n_words else 0]
    phrases = why.phrases[["text", "topic", "share"]].to_numpy().tolist()
    strongest = [p for p in phrases[:_FOR] if p[2] > 0] + [
        p for p in phrases[-_AGAINST:] if p[2] < 0
    ]
    return {
        "class": classes.index(why.label),
        **{name: round(getattr(why, name), 3) for name in ("probability", "logit", "bias")},
        "meaning": round(float(why.sentences["meaning"].sum()), 3),
        "evidence": _whole(9 * shares[:n_words] / (abs(shares).max(initial=0) or 1)),
        "attention": _whole(9 * (attention / most[owners].clip(1e-30))[:n_words]),
        "sentences": _whole(np.c_[place(lines[:, :2]), 100 * lines[:, 2:]]),
        "phrases": [[text[:_MOST_IN_A_CELL], k, round(share, 3)] for text, k, share in strongest],
    }
