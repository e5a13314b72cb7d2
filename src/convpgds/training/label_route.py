"""How labels and seeds enter a run: which are its classes, and whether each gets a theme."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from convpgds.config.request import Request
from convpgds.config.run import LossSettings, OptimizerSettings
from convpgds.errors import UserError
from convpgds.labels.seeds import Seeds, check_seeds, read_seeds
from convpgds.text import Corpus

# Labels are few within all of these.
MOST_A_CLASS, MOST_CLASSES, MOST_SHARE, LEAST_UNLABELLED = 100, 500, 0.25, 50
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
    if (extra := seeds.keys() - set(classes)) and len(extra) < len(seeds):
        unlisted = set(classes) - seeds.keys()
        fix = f"name every class in the seeds, such as {min(unlisted)!r}, or " if unlisted else ""
        warnings.append(
            f"{min(extra)!r} is only a theme, and is never predicted. To make it a class, "
            f"{fix * open_to_more}label some of its documents."
        )
    return corpus.with_classes(classes, warnings), seeds


def ties_themes(request: Request, corpus: Corpus, seeded: set[str]) -> bool:
    """Whether the classes take the route for few labels, with a theme each and no head."""
    obstacle = _obstacle(request, corpus, seeded)
    if request.tie_themes and obstacle:
        raise UserError(f"tie_themes=true cannot work: {obstacle}.")
    if request.tie_themes is not None or obstacle:
        return bool(request.tie_themes)
    if not corpus.labelled[corpus.train].any():
        return True  # the classes are the seeds' names
    all_seeded = set(corpus.codebook.classes) == seeded
    return _are_few(corpus) and (all_seeded or not _asks_for_a_head(request))


def parts_to_learn(request: Request, corpus: Corpus) -> tuple[str, ...]:
    """The held-out parts whose labels are too few to spare. Any that the user chose stay out."""
    asked = {
        "validation": request.chose("data.validation_share", "data.validation_documents"),
        "test": request.chose("data.test_share", "data.test_documents", "data.labelled"),
    }
    asked["validation"] |= request.evaluation.part == "validation"
    asked["test"] |= not _are_few(corpus)
    return tuple(part for part in asked if not asked[part] and not corpus.is_given(part))


def _are_few(corpus: Corpus) -> bool:
    n, n_classes = int(corpus.labelled[corpus.train].sum()), len(corpus.codebook.classes)
    most = min(MOST_A_CLASS * n_classes, MOST_SHARE * len(corpus.train))
    few = n <= most and len(corpus.train) - n >= LEAST_UNLABELLED
    return few and n_classes <= MOST_CLASSES


def _obstacle(request: Request, corpus: Corpus, seeded: set[str]) -> str | None:
    classes, model = corpus.codebook.classes, request.model
    if len(classes) < 2:
        return "it needs two classes or more, from seeds or from labels"
    targets = corpus.targets(corpus.train)
    numbers = np.flatnonzero(targets.any(0)) if corpus.codebook.multilabel else np.unique(targets)
    labelled = {classes[number] for number in numbers if number >= 0}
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
    too_few = model.filters <= needed and request.chose("model.filters")
    return f"model.filters is under {needed + 1}" if too_few else None


def _asks_for_a_head(request: Request) -> bool:
    """The user has set something that tied themes have no use for, or a sampler with no themes."""
    named = {key.partition(".")[0] for key in request.given}
    loss = replace(request.loss, class_weights=None)
    moved = loss != LossSettings() or request.optimizer != OptimizerSettings()
    long = max(request.trainer.max_steps or 0, request.trainer.max_epochs or 0) > MOST_STEPS
    free = (request.chose_method or request.model.anchor) and request.model.themes in (0, "auto")
    return bool(named & _OF_THE_HEAD or moved or long or free)
