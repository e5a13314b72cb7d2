"""Deciding a run: its themes, method and classifier, and the settings that follow from them."""

from pathlib import Path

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
from convpgds.text import Corpus
from convpgds.text.batches import labelled_part
from convpgds.themes.number import CANDIDATES, choose_themes

FILTERS_A_THEME = 2
GIBBS_TOKENS = 8_000_000  # above this, mini-batches keep time and memory bounded
MAX_GIBBS_TOKENS = 50_000_000
TOKENS_IN_A_BATCH = {"hybrid": 6_000, "sgmcmc": 24_000}  # 25 film reviews; more for cheap steps
# The usual step of D forgets the start in a few batches, and with it the words that part themes.
STEPS_SMALLER_WITH_THEMES = 10


def make_plan(request: Request, supervision: Supervision, seeds: Seeds, why: list[str]) -> Plan:
    """What the user chose stands. `why` gives the reasons for the choices already made."""
    sample, corpus = supervision.sample, supervision.sample.corpus
    loss = _loss(request, corpus)
    may_have_head = loss != "unsupervised" and not supervision.tied
    n_themes, reasons = _count_themes(request, sample, len(supervision.names), bool(seeds))
    usual = {} if request.resume else _usual(request, corpus, n_themes, may_have_head)
    method = usual.get("inference.method", request.inference.method)
    provenance = supervision.sample.source.provenance
    if provenance.size or provenance.name:
        why = [*why, f"The themes learn from {'words and ' * bool(provenance.size)}{provenance}."]
    decided = {
        "model.themes": n_themes,
        "model.seeds": request.model.seeds
        and str(Path(request.model.seeds).expanduser().resolve()),
        "loss.name": loss,
        "data.batch_size": request.data.batch_size or _batch_size(method, loss, corpus),
        "tie_themes": supervision.tied,
        "classifier": _classifier(method, loss, supervision),
        "seed_words": seeds,
        "theme_names": supervision.names,
        "sentence_encoder": provenance.name if provenance.source in ("hub", "folder") else None,
        "vector_size": provenance.size,
        "reasons": [*why, *reasons],
    }
    asked = to_plain(request) | {"data": to_plain(request.data.resolved())}
    plan = from_plain(Plan, overlaid(asked, usual, decided)).with_rules(request.data.rules)
    _check_against(plan, corpus)
    return plan


def learned_from(loss: str, corpus: Corpus) -> np.ndarray:
    """The documents that a run's steps read."""
    return labelled_part(corpus, corpus.train) if loss == "supervised" else corpus.train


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


def _count_themes(
    request: Request, sample: Sample, n_named: int, seeded: bool
) -> tuple[int, list[str]]:
    """The number, and any reasons for it. It counts the themes that classes and seeds name."""
    model = request.model
    if model.themes != "auto" and request.chose("model.themes"):
        if model.themes < n_named:
            raise UserError(
                f"model.themes is {model.themes}, but the seeds name {n_named}. It counts them too."
            )
        return model.themes, []
    if model.themes != "auto" and not seeded:
        return n_named, []
    most = CANDIDATES[-1]
    if request.chose("model.filters"):  # the background gives way, as far as half of them
        most = max(model.filters - min(model.background, model.filters // 2), 1)
    choice = choose_themes(sample, most)
    n = max(choice.themes, n_named)
    reasons = [f"Chose {n} themes for this text. model.themes=N asks for another number."]
    if choice.gain <= 0:
        reasons += [
            "These documents show no clear subjects, so doubt the themes. More text would help."
        ]
    return n, reasons


def _usual(request: Request, corpus: Corpus, n_themes: int, may_have_head: bool) -> Config:
    """The values that follow from having themes, for the keys that the user left alone."""
    if not n_themes:
        return {}
    plain = flatten(defaults_of(Request))  # `explore` shows Gibbs's values, which may not apply
    values = {key: plain[key] for key in preset("themes_by_gibbs")} | preset("with_themes")
    values["model.filters"] = request.model.background + FILTERS_A_THEME * n_themes
    if not (may_have_head or request.loss.halves or request.chose_method):
        large = corpus.token_counts[corpus.train].sum() > GIBBS_TOKENS
        in_batches = large or request.trainer.strategy == "ddp"
        values |= preset("themes_by_sgmcmc" if in_batches else "themes_by_gibbs")
    if request.chose("trainer.max_steps", "trainer.max_epochs"):  # a length is run to its end
        values |= {"tolerance": None, "trainer.max_steps": None}
    if request.chose("trainer.max_epochs"):
        values |= {key: plain[key] for key in values if key.startswith("trainer.")}
    values = {key: value for key, value in values.items() if not request.chose(key)}
    return values | _small_step(request, values.get("inference.method", request.inference.method))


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
