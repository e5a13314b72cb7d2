"""How labels and seeds enter a run: which are its classes, and whether each gets a theme."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from convpgds.config.request import Request
from convpgds.config.run import LossSettings, OptimizerSettings
from convpgds.errors import UserError
from convpgds.labels.seeds import Seeds, check_seeds, read_seeds
from convpgds.labels.supervision import Supervision
from convpgds.labels.tying import try_themes
from convpgds.text import Corpus

# Labels are few within all of these.
MOST_A_CLASS, MOST_CLASSES, MOST_SHARE, LEAST_UNLABELLED = 100, 100, 0.25, 50
MOST_STEPS = 100  # a user who asks for more means steps of mini-batches

_OF_THE_HEAD = {"encoder", "head", "optimizer", "word_vectors", "experiment"}


def with_seeds(
    request: Request, corpus: Corpus, seeds: Seeds | None = None
) -> tuple[Corpus, Seeds]:
    """The seeds that the text holds. Their names become the classes, unless labels have others.

    `seeds` stand in for the file `model.seeds`. The corpus carries the warnings about them.
    """
    if seeds is None and request.model.seeds:
        seeds = read_seeds(Path(request.model.seeds).expanduser())
    if not seeds:
        return corpus, {}
    seeds, warnings = check_seeds(seeds, corpus)
    classes = corpus.codebook.classes
    open_to_more = not classes or (_are_few(corpus) and request.loss.name == "semi_supervised")
    if open_to_more and len(seeds) > 1 and set(classes) <= seeds.keys():
        classes = list(seeds)
    for name in seeds.keys() - set(classes):
        if alike := [each for each in classes if each.casefold() == name.casefold()]:
            warnings.append(f"the seeds of {name!r} do not guide {alike[0]!r}; spell both alike.")
    return corpus.with_classes(classes, warnings), seeds


def may_tie(request: Request, corpus: Corpus) -> bool:
    """Whether labels could come to hold themes, so that the sample must include them."""
    return _are_few(corpus) if request.tie_themes is None else request.tie_themes


def ties_themes(request: Request, if_tied: Supervision) -> tuple[bool, list[str]]:
    """Whether each class gets a theme, which classifies in place of a head; and any reason."""
    corpus, seeded = if_tied.sample.corpus, {seed.theme for seed in if_tied.seeds}
    obstacle = _obstacle(request, corpus, seeded)
    if request.tie_themes and obstacle:
        raise UserError(f"tie_themes=true cannot work: {obstacle}.")
    if request.tie_themes is not None or obstacle:
        return bool(request.tie_themes), []
    if not corpus.labelled[corpus.train].any():
        return True, []  # the classes are the seeds' names
    if not _are_few(corpus):
        return False, []
    if set(corpus.codebook.classes) == seeded:
        return True, []
    if _asks_for_a_head(request):
        return False, []
    if (trial := try_themes(if_tied)) is None:
        return True, [
            "Labels are very few, so each class gets a theme (tie_themes=false trains a head)."
        ]
    scores = (
        f"on hidden labels, themes score {trial.by_themes.mean():.0%} and a linear model "
        f"{trial.by_linear.mean():.0%}"
    )
    if trial.favours_themes:
        return True, [f"The classes follow subjects, so each gets a theme: {scores}."]
    return False, [f"The classes do not clearly follow subjects, so they get no themes: {scores}."]


def _are_few(corpus: Corpus) -> bool:
    n, n_classes = int(corpus.labelled[corpus.train].sum()), len(corpus.codebook.classes)
    most = min(MOST_A_CLASS * n_classes, MOST_SHARE * len(corpus.train))
    few = n <= most and len(corpus.train) - n >= LEAST_UNLABELLED
    return few and n_classes <= MOST_CLASSES and not corpus.codebook.multilabel


def _obstacle(request: Request, corpus: Corpus, seeded: set[str]) -> str | None:
    classes, model = corpus.codebook.classes, request.model
    if len(classes) < 2 or corpus.codebook.multilabel:
        return "it needs two classes or more, from seeds or from one label a document"
    labelled = {
        classes[number] for number in np.unique(corpus.targets(corpus.train)) if number >= 0
    }
    if bare := set(classes) - labelled - seeded:
        return f"the class {min(bare)!r} has no training label and no seeds"
    if labelled and request.loss.name != "semi_supervised":
        return f"loss={request.loss.name} does not learn from labels and other text together"
    if labelled and request.inference.method == "hybrid" and request.chose_method:
        return "inference=hybrid classifies with a head"
    if request.start == "random":
        return "start=random ignores labels"
    needed = len({*classes, *seeded})
    if model.themes != "auto" and model.themes < needed and request.chose("model.themes"):
        return f"model.themes is under {needed}"
    return f"model.filters is under {needed + 1}" if model.filters <= needed else None


def _asks_for_a_head(request: Request) -> bool:
    """The user has set something that tied themes have no use for, or a sampler with no themes."""
    named = {key.partition(".")[0] for key in request.given}
    loss = replace(request.loss, class_weights=None)
    moved = loss != LossSettings() or request.optimizer != OptimizerSettings()
    long = max(request.trainer.max_steps or 0, request.trainer.max_epochs or 0) > MOST_STEPS
    free = (request.chose_method or request.model.anchor) and request.model.themes in (0, "auto")
    return bool(named & _OF_THE_HEAD or moved or long or free)
