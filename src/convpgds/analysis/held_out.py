"""Which documents may score a model: those that it has not learned from, and can read."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from convpgds.errors import UserError
from convpgds.fitted.predictor import Predictor
from convpgds.fitted.seen import Overlap, Seen, find_overlap
from convpgds.text import Corpus, prepare
from convpgds.text.batches import labelled_part, readable_part, taught_rows


class Scorable(NamedTuple):
    rows: np.ndarray  # the labelled documents that score the classifier
    n_learned: int | None  # others, whose labels it saw; None if the checkpoint cannot tell
    n_unreadable: int  # others, which have no known word


def scorable(predictor: Predictor, corpus: Corpus, rows: np.ndarray) -> Scorable:
    labelled = labelled_part(corpus, rows)
    readable = readable_part(corpus, labelled)
    fresh = readable[~to_leave_out(predictor, corpus, readable).labelled]
    known = predictor.seen is not None or is_training_corpus(predictor, corpus)
    n_learned = len(readable) - len(fresh) if known else None
    return Scorable(fresh, n_learned, len(labelled) - len(readable))


def to_leave_out(predictor: Predictor, corpus: Corpus, rows: np.ndarray) -> Overlap:
    """The overlap with training. In training's own corpus, its split and the plan decide."""
    if not is_training_corpus(predictor, corpus):
        return find_overlap(predictor.seen or [], corpus, rows)
    learned = np.isin(rows, taught_rows(corpus, predictor.plan.also_learned))
    return Overlap(learned, learned)


def count_seen(predictor: Predictor, corpus: Corpus, rows: np.ndarray) -> int | None:
    """How many of `rows` were in training or an update; None if the checkpoint cannot tell."""
    if predictor.seen is None:
        return None
    return int(find_overlap(predictor.seen, corpus, rows).texts.sum())


def is_training_corpus(predictor: Predictor, corpus: Corpus) -> bool:
    """Whether the model learned from `corpus` alone. An updated one has counted more words."""
    alone = predictor.word_counts.sum() == corpus.token_counts[corpus.train].sum()
    return bool(alone) and corpus.fingerprint == predictor.fingerprint


def with_seen(predictor: Predictor) -> Predictor:
    """Give a checkpoint older than version 4 its record, if its file is there and unchanged."""
    settings = predictor.plan
    if predictor.seen is None and settings.data.path:
        with suppress(UserError, OSError):
            corpus = prepare(settings.data, settings.seed, predictor.codebook)
            if is_training_corpus(predictor, corpus):
                return replace(predictor, seen=[Seen.of(corpus)])
    return predictor
