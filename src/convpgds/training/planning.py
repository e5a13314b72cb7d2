"""Deciding a run: its themes, method and classifier, and the settings that follow from them."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from convpgds.config.plan import Classifier, Plan
from convpgds.config.presets import preset
from convpgds.config.request import Request
from convpgds.config.schema import (
    Config,
    defaults_of,
    flatten,
    from_plain,
    overlaid,
    to_plain,
)
from convpgds.errors import UserError
from convpgds.features.sample import Sample
from convpgds.inference.settings import InferenceSettings
from convpgds.labels.seeds import Seeds
from convpgds.labels.supervision import Supervision
from convpgds.model.settings import MAX_FILTERS
from convpgds.text import Corpus
from convpgds.text.batches import labelled_part, taught_rows
from convpgds.text.non_answers import is_non_answer
from convpgds.themes.grouping import MOST_THEMES, count_subthemes, count_themes
from convpgds.themes.noise import is_noise
from convpgds.themes.start import check_size

FILTERS_A_LEAF, MOST_SPARE_FILTERS = 2, 120  # beyond which a further leaf gets only one
MOST_PRIOR_COUNTS = 1.0  # of theta's prior over all the leaves, which the evidence competes with
LEAST_SUBTHEMES = 1.5  # for each theme, to be worth a second level
ONE_WORD_PRIOR_COUNTS = 16.0  # the same, for answers of one word and no evidence
# Above either, mini-batches keep time and memory bounded. Gibbs holds every document's theta.
GIBBS_TOKENS, GIBBS_THETAS = 8_000_000, 20_000_000
MAX_GIBBS_TOKENS = 50_000_000
TOKENS_IN_A_BATCH = {"hybrid": 6_000, "sgmcmc": 24_000}  # 25 film reviews; more for cheap steps
# The usual step of D forgets the start in a few batches, and with it the words that part themes.
STEPS_SMALLER_WITH_THEMES = 10


class Numbers(NamedTuple):
    themes: int
    subthemes: int
    chosen: bool = False  # the themes, from the text
    noise: bool = False


def make_plan(request: Request, supervision: Supervision, seeds: Seeds) -> Plan:
    """What the user chose stands."""
    corpus = supervision.sample.corpus
    loss = _loss(request, corpus)
    may_have_head = loss != "unsupervised" and not supervision.tied
    numbers = _numbers(request, supervision, bool(seeds))
    n_leaves = numbers.subthemes or numbers.themes
    usual = {} if request.resume else _usual(request, supervision.sample, n_leaves, may_have_head)
    method = usual.get("inference.method", request.inference.method)
    provenance, why = supervision.sample.source.provenance, _of_few_labels(supervision)
    if provenance.size or provenance.name:
        learners = "themes" if numbers.themes else "classes"
        why = [
            *why,
            f"The {learners} learn from {'words and ' * bool(provenance.size)}{provenance}.",
        ]
    decided = {
        "model.themes": numbers.themes,
        "model.subthemes": numbers.subthemes,
        "model.seeds": request.model.seeds
        and str(Path(request.model.seeds).expanduser().resolve()),
        "loss.name": loss,
        "data.batch_size": request.data.batch_size or _batch_size(method, loss, corpus),
        "tie_themes": supervision.tied,
        "classifier": _classifier(method, loss, supervision),
        "seed_words": seeds,
        "also_learned": list(supervision.also_learned),
        "theme_names": supervision.names,
        "sentence_encoder": provenance.name if provenance.source in ("hub", "folder") else None,
        "vector_size": provenance.size,
        "noise": numbers.noise,
        "reasons": [*why, *_reasons(numbers, corpus)],
    }
    asked = to_plain(request) | {"data": to_plain(request.data.resolved())}
    plan = from_plain(Plan, overlaid(asked, usual, decided)).with_rules(request.data.rules)
    _check_against(plan, corpus)
    return plan


def learned_from(loss: str, corpus: Corpus) -> np.ndarray:
    """The documents that a run's steps read."""
    return labelled_part(corpus, corpus.train) if loss == "supervised" else corpus.train


def as_read(request: Request, corpus: Corpus, seeds: Seeds, tied: bool) -> Corpus:
    """Themes skip boilerplate and non-answers, unless labels or seeds may be about them."""
    if request.resume or not (request.model.themes or seeds or tied):
        return corpus
    hints = chain((name.replace("_", " ") for name in seeds), *seeds.values())
    skips = not any(map(is_non_answer, hints))
    if not _has_labels(corpus):
        return corpus.without_filler(skips)
    if not (tied and skips):
        return corpus
    skipping = corpus.skipping_as(replace(corpus.codebook, skips_non_answers=True))
    return corpus if skipping.non_answers[corpus.labelled].any() else skipping


def blends(request: Request, corpus: Corpus) -> bool:
    """Whether labels train a head with a text classifier beside it, unless they are tied."""
    has_head = request.inference.method == "hybrid" and _loss(request, corpus) != "unsupervised"
    return has_head and request.text_classifier


def _loss(request: Request, corpus: Corpus) -> str:
    """The default loss needs two classes to tell apart, and goes without labels otherwise."""
    if _has_labels(corpus):
        return request.loss.name
    if request.loss.name == "supervised":
        raise UserError(
            f"loss=supervised needs training labels in two classes, and the data has "
            f"{len(corpus.codebook.classes)}. Check data.label, or use loss=unsupervised."
        )
    return "unsupervised"


def _has_labels(corpus: Corpus) -> bool:
    return len(corpus.codebook.classes) > 1 and bool(corpus.labelled[corpus.train].any())


def _classifier(method: str, loss: str, supervision: Supervision) -> Classifier | None:
    if method == "hybrid" and loss != "unsupervised":
        return "head"
    if supervision.tied:
        return "themes"
    return "probe" if _has_labels(supervision.sample.corpus) else None


def _numbers(request: Request, supervision: Supervision, seeded: bool) -> Numbers:
    """The themes include those that classes and seeds name."""
    model, sample, n_named = request.model, supervision.sample, len(supervision.names)
    given = model.themes != "auto" and request.chose("model.themes")
    chosen = not given and (model.themes == "auto" or seeded)
    n = int(model.themes) if given else n_named
    if n < n_named:
        raise UserError(f"model.themes is {n}, but the seeds name {n_named}. It counts them too.")
    if not n and not chosen:
        return Numbers(0, 0 if model.subthemes == "auto" else model.subthemes)
    if chosen and not n_named:
        check_size(sample, 2, "themes")
    room = MAX_FILTERS
    if request.chose("model.filters"):  # the background gives way, as far as half of them
        room = max(model.filters - min(model.background, model.filters // 2), 1)
    noise = bool(len(sample.rows)) and is_noise(sample.views)
    if chosen:
        asked = room if model.subthemes == "auto" else model.subthemes or room
        n = max(n, count_themes(sample.views, min(2 if noise else MOST_THEMES, room, asked)))
    if model.subthemes != "auto":
        return Numbers(n, model.subthemes, chosen, noise)
    finer = min(count_subthemes(len(sample.voices)), room // FILTERS_A_LEAF)
    one_level = noise or request.start == "random" or _has_labels(sample.corpus)
    return Numbers(n, 0 if one_level or finer < LEAST_SUBTHEMES * n else finer, chosen, noise)


def _of_few_labels(supervision: Supervision) -> list[str]:
    n = len(taught_rows(supervision.sample.corpus, ("train", *supervision.also_learned)))
    if not (supervision.tied and n):
        return []
    if (supervision.lesson.folds < 0).all():
        return [f"{n:,} labels are learned from. None is scored, which takes two in a class."]
    return [
        f"{n:,} labels are scored by cross-validation and then all learned from "
        "(tie_themes=false trains a head)."
    ]


def _reasons(numbers: Numbers, corpus: Corpus) -> list[str]:
    passages, n_blank = corpus.codebook.boilerplate.hashes, int(corpus.non_answers.sum())
    reasons = {
        f"Skipped {len(passages)} repeated lines and sentences, such as signatures.": passages,
        f"{n_blank:,} non-answers, such as 'don't know', get no theme.": n_blank,
        f"Chose {numbers.themes} themes for this text. model.themes=N asks for another "
        "number.": numbers.chosen,
        "These documents show no clear subjects, so doubt the themes. More text would "
        "help.": numbers.noise,
    }
    return [reason for reason, holds in reasons.items() if holds]


def _usual(request: Request, sample: Sample, n_leaves: int, may_have_head: bool) -> Config:
    """The values that follow from having themes, for the keys that the user left alone."""
    if not n_leaves:
        return {}
    plain = flatten(defaults_of(Request))  # `explore` shows Gibbs's values, which may not apply
    values = {key: plain[key] for key in preset("themes_by_gibbs")} | preset("with_themes")
    spare = min((FILTERS_A_LEAF - 1) * n_leaves, MOST_SPARE_FILTERS)
    values["model.filters"] = min(request.model.background + n_leaves + spare, MAX_FILTERS)
    values["model.theme_prior"] = _theme_prior(values["model.theme_prior"], sample, n_leaves)
    if not (may_have_head or request.loss.halves or request.chose_method):
        large = sample.corpus.token_counts[sample.corpus.train].sum() > GIBBS_TOKENS
        large |= len(sample.fitted_rows) * n_leaves > GIBBS_THETAS
        in_batches = large or request.trainer.strategy == "ddp"
        values |= preset("themes_by_sgmcmc" if in_batches else "themes_by_gibbs")
    if request.chose("trainer.max_steps", "trainer.max_epochs"):  # a length is run to its end
        values |= {"tolerance": None, "trainer.max_steps": None}
    if request.chose("trainer.max_epochs"):
        values |= {key: plain[key] for key in values if key.startswith("trainer.")}
    values = {key: value for key, value in values.items() if not request.chose(key)}
    return values | _small_step(request, values.get("inference.method", request.inference.method))


def _theme_prior(usual: float, sample: Sample, n_leaves: int) -> float:
    """A sparse prior makes a theme's first word dear, so lone words would go to the background."""
    least = 0.0
    if sample.views.vectors is None:
        length = np.median(sample.corpus.token_counts[sample.fitted_rows])
        least = float(ONE_WORD_PRIOR_COUNTS / length**2 / n_leaves)
    return max(min(usual, MOST_PRIOR_COUNTS / n_leaves), least)


def _small_step(request: Request, method: str) -> Config:
    if method == "gibbs" or request.start == "random" or "inference.step_size" in request.given:
        return {}
    usual = preset(f"inference/{method}").get("step_size", InferenceSettings.step_size)
    if request.inference.step_size not in (usual, InferenceSettings.step_size):
        return {}  # an experiment's own
    return {"inference.step_size": usual / STEPS_SMALLER_WITH_THEMES}


def _batch_size(method: str, loss: str, corpus: Corpus) -> int:
    lengths = corpus.token_counts[learned_from(loss, corpus)]
    usual = round(TOKENS_IN_A_BATCH.get(method, TOKENS_IN_A_BATCH["hybrid"]) / lengths.mean())
    return max(min(usual, len(lengths) // 8), 4)


def _check_against(plan: Plan, corpus: Corpus) -> None:
    plan.model.check_size(len(corpus.codebook.words))
    n_tokens = int(corpus.token_counts[learned_from(plan.loss.name, corpus)].sum())
    if plan.inference.method == "gibbs" and n_tokens > MAX_GIBBS_TOKENS:
        raise UserError(
            f"inference=gibbs holds every token in memory, up to {MAX_GIBBS_TOKENS:,}, and "
            f"there are {n_tokens:,}. Use inference=sgmcmc, or lower data.documents."
        )
    if plan.loss.halves and np.diff(corpus.document_offsets)[corpus.train].max() < 2:
        raise UserError("loss.halves needs documents of several sentences, and none here has two.")
