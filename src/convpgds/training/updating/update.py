"""The steps of an update, from a predictor and new text to another predictor."""

from dataclasses import fields, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from convpgds.analysis.held_out import with_seen
from convpgds.errors import UserError, check_count
from convpgds.features.sample import Sample
from convpgds.fitted.phrases import Usage
from convpgds.fitted.predictor import Predictor
from convpgds.fitted.seen import Seen
from convpgds.kernels.keys import derive
from convpgds.text import Corpus, DataSettings, Tokenizer
from convpgds.themes.background import find_background
from convpgds.themes.description import blank_themes
from convpgds.themes.novelty import find_subjects
from convpgds.themes.records import Theme
from convpgds.training.finishing import described
from convpgds.training.updating.changes import carried_over, describe_changes
from convpgds.training.updating.division import divide
from convpgds.training.updating.growth import grown
from convpgds.training.updating.learning import learn, old_counts, start_filters

NEW_THEMES, NEW_WORDS = 5, 10_000  # at most, unless the user says otherwise
UNUSED_LABELS = "An update leaves the classifier as it was. To learn from labels, train afresh."


class Update(NamedTuple):
    predictor: Predictor
    corpus: Corpus  # the new text, in the new vocabulary
    changes: pd.DataFrame  # a row for each theme and subtheme that is shown
    counts: dict[str, float]  # under the names of metrics.json


def update(
    predictor: Predictor,
    corpus: Corpus,
    new_themes: int = NEW_THEMES,
    new_words: int = NEW_WORDS,
    progress: bool = False,
) -> Update:
    """Learn from the train part of `corpus`, which has the codebook of `predictor`.

    `predictor` is left as it was. No label is used.
    """
    check_count("new_themes", new_themes, least=0)
    check_count("new_words", new_words, least=0)
    if not len(corpus.train):
        raise UserError("No new document is left to learn from. Check the split column.")
    key, n_words = derive(predictor.plan.seed, "update"), len(predictor.codebook.words)
    corpus = corpus.with_new_words(new_words, predictor.plan.data.min_count)
    added = corpus.word_counts(corpus.train)
    if not added[1:].any():
        raise UserError("The new documents have no word that the model knows, or could take in.")

    counts = _padded(old_counts(predictor), len(added), predictor.n_filters)
    sample = Sample.of_training(corpus, source=predictor.source)
    subjects, members, leaves, background = _new_subjects(predictor, sample, counts, new_themes)
    later = grown(predictor, corpus.codebook, leaves)
    if later.model.meaning and predictor.model.meaning and sample.meaning is not None:
        later.model.meaning.go_on_from(predictor.model.meaning, sample.meaning, members)
    model, counts = later.model.globals, _padded(counts, len(added), later.n_filters)
    if model.settings.themes:
        model.background_words.copy_(background)
    start_filters(model, counts, subjects, key)
    tokens = learn(later, counts, corpus, key, progress)

    word_counts = added + np.pad(predictor.word_counts, (0, len(added) - n_words))
    later = replace(later, word_counts=word_counts, fingerprint=corpus.fingerprint)
    if earlier := with_seen(predictor).seen:
        later = replace(later, seen=[*earlier, Seen.of(corpus, uses_labels=False)])
    fresh = described(replace(later, all_themes=_outlines(predictor, later)), sample)
    later = replace(later, usage=_usage(later.usage, fresh.usage, counts.sum((0, 1)) + tokens))
    weight = _weight(predictor, fresh) or float(added.sum() / word_counts.sum())
    later = replace(later, all_themes=carried_over(predictor, fresh, corpus, weight))
    gains = {"update/new_words": len(added) - n_words, "update/new_themes": len(leaves)}
    return Update(later, corpus, describe_changes(predictor, fresh, later), dict(gains))


def with_trained_tokens(data: DataSettings, predictor: Predictor) -> DataSettings:
    """`data`, with the keys that the checkpoint decides, to store with the updated model."""
    keys = *(each.name for each in fields(Tokenizer)), "vocabulary_size", "min_count", "batch_size"
    return replace(data, **{key: getattr(predictor.plan.data, key) for key in keys})


def _padded(counts: Tensor, n_words: int, n_filters: int) -> Tensor:
    sizes = 0, n_filters - counts.shape[2], 0, 0, 0, n_words - len(counts)
    return torch.nn.functional.pad(counts, sizes)


def _new_subjects(
    predictor: Predictor, sample: Sample, counts: Tensor, most: int
) -> tuple[Tensor, np.ndarray, list[int], Tensor]:
    """New leaves' words [V, leaves] and pieces [n, leaves]; each new theme's number; a mask [V]."""
    model, n_words = predictor.model.globals, len(predictor.codebook.words)
    barred = np.zeros(len(counts), bool)
    if not model.settings.themes:
        return counts.new_zeros(len(counts), 0), np.zeros((0, 0)), [], torch.from_numpy(barred)
    barred[:n_words] = model.background_words.cpu().numpy()
    pieces, old = sample.pieces, model.by_theme(counts.sum(1)).double().cpu().numpy()
    if model.settings.subthemes:  # many narrow groups would each take a part of a new subject
        parents = np.r_[0, 1 + model.theme_of_subtheme.cpu().numpy()]
        old = old @ np.eye(1 + model.settings.themes)[parents]
    memberships, surprises = find_subjects(pieces.counts, old, barred, most)
    usual = round(model.settings.leaves / model.settings.themes)
    finer, leaves = divide(sample.terms, memberships[:, model.settings.themes :], usual)
    subjects = pieces.counts.T @ finer
    # The background takes the new words that tell no themes apart, and frees a new subject's.
    barred[n_words:] = find_background(pieces.counts, memberships, sample.focus)[n_words:]
    barred &= ~(surprises & (2 * subjects.sum(1) > pieces.counts.sum(0)))
    return counts.new_tensor(subjects), finer, leaves, torch.from_numpy(barred)


def _weight(before: Predictor, fresh: Predictor) -> float | None:
    """The new text's share of all the documents that have a theme, if the old were counted."""
    old, new = (sum(theme.count or 0 for theme in each.themes) for each in (before, fresh))
    return new / (old + new) if old else None


def _usage(before: Usage, fresh: Usage, tokens: Tensor) -> Usage:
    """A filter keeps the phrases that it had. One with none takes those of the new text."""
    phrases = [old or new for old, new in zip(before.phrases, fresh.phrases, strict=True)]
    return Usage((tokens / tokens.sum()).tolist(), phrases)


def _outlines(before: Predictor, later: Predictor) -> list[Theme]:
    """The old records, whose names are taken, and a blank one for each new theme."""
    if not before.all_themes:
        return []
    new = blank_themes(later.model.globals)[before.plan.model.themes :]
    return [*map(_named, before.all_themes), *new]


def _named(theme: Theme) -> Theme:
    return replace(theme, named=True, subthemes=[*map(_named, theme.subthemes)])
