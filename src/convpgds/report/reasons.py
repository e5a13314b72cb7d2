"""Why each document that the page holds got its class, and not the one that it was given."""

from collections import defaultdict
from typing import Any

import numpy as np

from convpgds.analysis.coding import code
from convpgds.analysis.explanation import Explanation, explain
from convpgds.fitted.predictor import Predictor
from convpgds.networks.heads import MeanHead
from convpgds.report.shown_text import ShownText, unescaped
from convpgds.report.topics import LONGEST
from convpgds.text import Corpus

Record = dict[str, Any]

_FOR, _AGAINST = 5, 3  # phrases
_LIKELIEST = 3  # classes


def attends(predictor: Predictor) -> bool:
    """Whether its classifier heeds some words more than others."""
    return predictor.model.head is not None and not isinstance(predictor.model.head, MeanHead)


def add_reasons(
    predictor: Predictor,
    corpus: Corpus,
    records: list[Record],
    texts: list[ShownText],
    longest: int,
) -> None:
    """For documents that get a class, whose records have any `given` and `predicted` classes.

    A wrongly classed one also gets the `rival`: a class that was missed, or else wrongly chosen.
    """
    rows = np.array([record["row"] for record in records])
    coded, disputed = code(predictor, corpus, rows=rows), defaultdict(list)
    for n, why in enumerate(explain(predictor, corpus, rows)):
        record, text, chances = records[n], texts[n], coded.probabilities[n]
        record["words"] = word_steps(why.words[["start", "end"]].to_numpy(), text, longest)
        record["why"] = _reasons(why, corpus.codebook.classes, text, len(record["words"]) // 2)
        if not attends(predictor):
            record["why"]["attention"] = []
        chosen = set(record.get("predicted", []))
        given = set(record.get("given", chosen))
        listed = sorted({*np.argsort(-chances)[:_LIKELIEST].tolist(), *chosen, *given})
        record["chances"] = [[c, round(float(chances[c]), 4)] for c in listed]
        rivals = sorted(given - chosen) + sorted(chosen - given)
        if rivals := [c for c in rivals if c != record["why"]["class"]]:
            disputed[rivals[0]].append(n)
    for rival, places in disputed.items():
        for n, why in zip(places, explain(predictor, corpus, rows[places], rival), strict=True):
            records[n]["rival"] = {"class": rival, "phrases": _strongest(why)}


def word_steps(spans: np.ndarray, text: ShownText, longest: int) -> list[int]:
    """The gap before each word and its length, in turn, from `spans` [n, 2]."""
    return np.diff(text.places(spans[spans[:, 1] <= longest]).ravel(), prepend=0).tolist()


def whole_numbers(values: Any) -> list[Any]:
    return np.nan_to_num(np.asarray(values, float)).round().astype(int).tolist()


def _reasons(why: Explanation, classes: list[str], text: ShownText, n_words: int) -> Record:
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
    return {
        "class": classes.index(why.label),
        **{name: round(getattr(why, name), 3) for name in ("logit", "bias")},
        "meaning": round(float(why.sentences["meaning"].sum()), 3),
        "evidence": whole_numbers(9 * shares[:n_words] / (abs(shares).max(initial=0) or 1)),
        "attention": whole_numbers(9 * (attention / most[owners].clip(1e-30))[:n_words]),
        "sentences": whole_numbers(np.c_[text.places(lines[:, :2]), 100 * lines[:, 2:]]),
        "phrases": _strongest(why),
    }


def _strongest(why: Explanation) -> list[list[Any]]:
    """text, topic, share. A phrase that recurs stands once, with the sum of its shares."""
    pooled: dict[str, list[Any]] = {}
    for text, topic, share in why.phrases[["text", "topic", "share"]].to_numpy().tolist():
        shown = " ".join(unescaped(text).split())[:LONGEST]
        pooled.setdefault(shown.casefold(), [shown, topic, 0.0])[2] += share
    phrases = sorted(pooled.values(), key=lambda phrase: -phrase[2])
    best = [p for p in phrases[:_FOR] if p[2] > 0] + [p for p in phrases[-_AGAINST:] if p[2] < 0]
    return [[text, topic, round(share, 3)] for text, topic, share in best]
