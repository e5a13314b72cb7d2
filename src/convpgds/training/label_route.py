"""How labels and seeds enter a run's plan: which themes they name, and which are classes."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from convpgds.config.run import LossSettings, OptimizerSettings, RunSettings
from convpgds.errors import UserError
from convpgds.inference.settings import InferenceSettings
from convpgds.io import progress
from convpgds.labels.seeds import check_seeds, parse_seeds, read_seeds
from convpgds.labels.supervision import gather_guides
from convpgds.labels.tying import try_themes
from convpgds.text import Corpus

# Labels are few within all of these.
MOST_A_CLASS, MOST_CLASSES, MOST_SHARE, LEAST_UNLABELLED = 100, 100, 0.25, 50
MOST_STEPS = 100  # a user who asks for more means steps of mini-batches

_OF_THE_HEAD = {"encoder", "head", "optimizer", "word_vectors", "experiment"}


def with_seeds(settings: RunSettings, corpus: Corpus) -> tuple[RunSettings, Corpus]:
    """Read any seeds into `seed_words`. Their names become the classes, unless labels have others.

    The corpus carries the warnings, to be printed and stored with its own.
    """
    model = settings.model
    if model.seeds and settings.resume is None:
        path = Path(model.seeds).expanduser().resolve()
        seeds, model = read_seeds(path), replace(model, seeds=str(path))
    elif settings.seed_words:
        seeds = parse_seeds(settings.seed_words, "seed_words")
    else:
        return settings, corpus
    seeds, warnings = check_seeds(seeds, corpus)
    classes = corpus.codebook.classes
    open_to_more = not classes or (_are_few(corpus) and settings.loss.name == "semi_supervised")
    if open_to_more and len(seeds) > 1 and set(classes) <= seeds.keys():
        classes = list(seeds)
    for name in seeds.keys() - set(classes):
        if alike := [each for each in classes if each.casefold() == name.casefold()]:
            warnings.append(f"the seeds of {name!r} do not guide {alike[0]!r}; spell both alike.")
    return replace(settings, model=model, seed_words=seeds), corpus.with_classes(classes, warnings)


def ties_themes(settings: RunSettings, corpus: Corpus, say: Callable[[str], None]) -> bool:
    """Whether each class gets a theme, and the themes classify in place of a head."""
    obstacle = _obstacle(settings, corpus)
    if settings.tie_themes is not None:
        if settings.tie_themes and obstacle:
            raise UserError(f"tie_themes=true cannot work: {obstacle}.")
        return settings.tie_themes
    if obstacle:
        return False
    if not corpus.labelled[corpus.train].any():
        return True  # the classes are the seeds' names
    if not _are_few(corpus):
        return False
    if set(corpus.codebook.classes) == settings.seed_words.keys():
        return True
    if _asks_for_a_head(settings):
        return False
    with progress.stage("starting"):
        guides = gather_guides(replace(settings, tie_themes=True), corpus)
        trial = try_themes(guides.of_classes(len(corpus.codebook.classes)))
    if trial is None:
        say("Labels are very few, so each class gets a theme (tie_themes=false trains a head).")
        return True
    scores = (
        f"on hidden labels, themes score {trial.by_themes.mean():.0%} and a linear model "
        f"{trial.by_linear.mean():.0%}"
    )
    if trial.favours_themes:
        say(f"The classes follow subjects, so each gets a theme: {scores}.")
    else:
        say(f"The classes do not clearly follow subjects, so they get no themes: {scores}.")
    return trial.favours_themes


def count_guided(settings: RunSettings, corpus: Corpus) -> int:
    """The themes that classes and seeds name, which the model must have room for."""
    n, themes = len(settings.guided_themes(corpus.codebook.classes)), settings.model.themes
    if themes < n and (themes or "model.themes" in settings.given):
        raise UserError(f"model.themes is {themes}, but the seeds name {n}. It counts them too.")
    return n


def _are_few(corpus: Corpus) -> bool:
    n, n_classes = int(corpus.labelled[corpus.train].sum()), len(corpus.codebook.classes)
    most = min(MOST_A_CLASS * n_classes, MOST_SHARE * len(corpus.train))
    few = n <= most and len(corpus.train) - n >= LEAST_UNLABELLED
    return few and n_classes <= MOST_CLASSES and not corpus.codebook.multilabel


def _obstacle(settings: RunSettings, corpus: Corpus) -> str | None:
    classes, model = corpus.codebook.classes, settings.model
    if len(classes) < 2 or corpus.codebook.multilabel:
        return "it needs two classes or more, from seeds or from one label a document"
    labelled = {
        classes[number] for number in np.unique(corpus.targets(corpus.train)) if number >= 0
    }
    if bare := set(classes) - labelled - settings.seed_words.keys():
        return f"the class {min(bare)!r} has no training label and no seeds"
    if labelled and settings.loss.name != "semi_supervised":
        return f"loss={settings.loss.name} does not learn from labels and other text together"
    if labelled and settings.inference.method == "hybrid" and _names_a_method(settings):
        return "inference=hybrid classifies with a head"
    if settings.start == "random":
        return "start=random ignores labels"
    needed = len({*classes, *settings.seed_words})
    if model.themes < needed and (model.themes or "model.themes" in settings.given):
        return f"model.themes is under {needed}"
    return f"model.filters is under {needed + 1}" if model.filters <= needed else None


def _names_a_method(settings: RunSettings) -> bool:
    return bool({"inference", "inference.method"} & set(settings.given))


def _asks_for_a_head(settings: RunSettings) -> bool:
    """The user has set something that tied themes have no use for, or a sampler with no themes."""
    named = {key.partition(".")[0] for key in settings.given}
    loss = replace(settings.loss, class_weights=None)
    moved = loss != LossSettings() or settings.optimizer != OptimizerSettings()
    long = max(settings.trainer.max_steps or 0, settings.trainer.max_epochs or 0) > MOST_STEPS
    sampler = _names_a_method(settings) or settings.inference.method != InferenceSettings.method
    free = (sampler or settings.model.anchor) and not settings.model.themes
    return bool(named & _OF_THE_HEAD or moved or long or free)
