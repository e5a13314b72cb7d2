"""A report's contents as the JSON that the page's script reads."""

import json
import math
from hashlib import sha256
from typing import Any

import numpy as np

from convpgds.analysis.frames import directions_of, transitions
from convpgds.report.contents import Contents
from convpgds.report.likeness import describe_likeness
from convpgds.report.theme_summaries import index_words
from convpgds.report.topics import LONGEST, common_words, word_rates
from convpgds.themes.doubts import NOISE

MOST_BYTES = 4_700_000
MOST_NAMED = 24
"""Topics or classes on one labelled axis, or on the map."""

_MODELS = "CPFA", "conv-PGDS", "bi-conv-PGDS"


def to_json(contents: Contents) -> str:
    """Safe inside a script element. Documents that would make it too large are left out."""
    data = _without_documents(contents)
    sizes = np.cumsum([len(_encoded(record).encode()) + 1 for record in contents.documents])
    fitting = np.searchsorted(sizes, MOST_BYTES - len(_encoded(data).encode()))
    return _encoded(
        data | {"documents": contents.documents[: None if contents.picked else fitting]}
    )


def _encoded(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return text.replace("<", "\\u003c")


def _without_documents(contents: Contents) -> dict[str, Any]:
    predictor, corpus, quote = contents.predictor, contents.corpus, contents.include_text
    model = predictor.plan.model
    themes = [
        theme
        | {
            "words": [
                [each["word"][:LONGEST], round(each["weight"], 5)] for each in theme["words"]
            ],
            "documents": theme["documents"] * quote,
        }
        for theme in contents.themes
    ]
    return {
        "key": sha256(repr((predictor.fingerprint, predictor.all_themes)).encode()).hexdigest()[
            :16
        ],
        "model": {
            "name": _MODELS[model.directions],
            "directions": model.directions,
            "filters": model.filters,
            "width": model.width,
            "words": int(predictor.word_counts.sum()),
        },
        "corpus": corpus is not None
        and {
            "documents": len(corpus),
            "worded": int(np.count_nonzero(corpus.token_counts)),
            "asTrained": corpus.fingerprint == predictor.fingerprint,
            "seen": contents.n_seen,
            "columns": contents.columns,
            "measured": contents.n_measured,
            "counted": contents.n_counted,
            "read": contents.n_read,
            "surveyed": contents.survey.n_documents,
            "guessed": contents.survey.n_guessed,
            "picked": contents.picked,
        },
        "noise": predictor.plan.noise and NOISE,
        "includeText": quote,
        "opening": contents.opening,
        "classes": predictor.codebook.classes,
        "multilabel": predictor.codebook.multilabel,
        "themes": themes,
        "words": index_words(predictor) if themes and quote else [],
        "comparisons": contents.comparisons,
        "census": contents.census,
        "percentages": contents.percentages,
        "effects": contents.effects,
        "topics": _topics(contents),
        "transitions": _transitions(contents),
        "scores": _scores(contents),
    }


def _topics(contents: Contents) -> list[dict[str, Any]]:
    """Where there are no themes, the heaviest topics have places on the map."""
    predictor, places = contents.predictor, {}
    if not contents.themes:
        mapped = [topic.id for topic in contents.topics[:MOST_NAMED] if not topic.background]
        rates = word_rates(predictor)[~common_words(predictor)]
        places = dict(zip(mapped, describe_likeness(rates[:, mapped], mapped), strict=True))
    return [topic._asdict() | places.get(topic.id, {}) for topic in contents.topics]


def _transitions(contents: Contents) -> dict[str, Any]:
    ids = [topic.id for topic in contents.topics[:MOST_NAMED]]
    matrices = {
        name: transitions(contents.predictor, name).loc[ids, ids].to_numpy(float).round(4).tolist()
        for name in directions_of(contents.predictor)
    }
    return {"ids": ids, "matrices": matrices}


def _scores(contents: Contents) -> dict[str, Any]:
    metrics, part, n_scored, outcomes, _, n_learned, n_unreadable = contents.scores
    scores: dict[str, Any] = {
        "metrics": {name: value for name, value in metrics.items() if math.isfinite(value)},
        "part": part,
        "scored": n_scored,
        "keptBaseline": contents.predictor.baseline is not None,
        "learned": n_learned,
        "unreadable": n_unreadable,
        "inPart": 0 if contents.corpus is None else len(getattr(contents.corpus, part)),
    }
    if outcomes:
        table = outcomes.by_class()
        scores |= {"counted": len(outcomes.given)}
        scores["byClass"] = table.reset_index().to_numpy().tolist()
        if not contents.predictor.codebook.multilabel:
            shown = np.sort(table.index[:MOST_NAMED])
            counts = outcomes.confusion()
            cells = np.c_[np.argwhere(counts), counts[counts > 0]]  # given, predicted, count
            scores["confusion"] = {"classes": shown.tolist(), "cells": cells.tolist()}
    return scores
