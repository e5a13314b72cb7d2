"""The settings that follow from having themes, wherever the user has not chosen."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from convpgds.config.run import RunSettings
from convpgds.io import progress
from convpgds.text import Corpus
from convpgds.training.label_route import count_guided, ties_themes

FILTERS_A_THEME = 2
GIBBS_TOKENS = 8_000_000  # above this, mini-batches keep time and memory bounded
BACKGROUND_RATE = 0.25

_MODEL = {"filter_prior": 0.03, "theme_prior": 0.05}
_EVALUATION = {"burn_in": 2, "sweeps": 8}
_GIBBS = {"method": "gibbs", "sweeps": 2, "burn_in": 4, "thinning": 1, "forgetting": 0.0}
_GIBBS |= {"mean_filters": True, "background_rate": BACKGROUND_RATE}
_GIBBS_STEPS = {"max_steps": 40, "val_check_interval": 100, "log_every_n_steps": 1}
_TOLERANCES = {"gibbs": 0.015, "sgmcmc": 0.001}
_SGMCMC = {"method": "sgmcmc", "sweeps": 4, "thinning": 1, "background_rate": BACKGROUND_RATE}

# The usual first step of D, and that with themes. The usual one forgets the start in a few batches,
# and with it the rare words that tell themes apart.
_STEP_SIZES = {"hybrid": (0.2, 0.02), "sgmcmc": (0.5, 0.05)}


def plan(settings: RunSettings, corpus: Corpus, say: Callable[[str], None] = print) -> RunSettings:
    """A model with themes is small and starts near its answer, so a few sweeps fit it.

    Where labels can train a head, the method stays the hybrid.
    """
    if settings.resume is not None:
        return settings
    settings = replace(settings, tie_themes=ties_themes(settings, corpus, say))
    n_guided = count_guided(settings, corpus)
    if (settings.choose_themes or settings.seed_words) and not settings.model.themes:
        settings = with_chosen_themes(settings, corpus, say, n_guided)
    elif n_guided and not settings.model.themes:
        settings = with_theme_count(settings, n_guided)
    if not (model := settings.model).themes:
        return settings
    filters = model.background + FILTERS_A_THEME * model.themes
    settings = unless_chosen(settings, model=_MODEL | {"filters": filters}, evaluation=_EVALUATION)
    has_head = settings.loss.name != "unsupervised" and len(corpus.codebook.classes) > 1
    has_head &= not settings.tie_themes and bool(corpus.labelled[corpus.train].any())
    chosen = "inference" in settings.given or is_chosen(settings, "inference", "method")
    if has_head or settings.loss.halves or chosen:
        return _with_small_steps(settings)
    if corpus.token_counts[corpus.train].sum() > GIBBS_TOKENS or settings.trainer.strategy == "ddp":
        return _until_settled(_with_small_steps(unless_chosen(settings, inference=_SGMCMC)))
    steps = {} if settings.trainer.max_epochs else _GIBBS_STEPS
    return unless_chosen(_until_settled(unless_chosen(settings, inference=_GIBBS)), trainer=steps)


def _with_small_steps(settings: RunSettings) -> RunSettings:
    inference = settings.inference
    if inference.method == "gibbs" or settings.start == "random":
        return settings
    usual, small = _STEP_SIZES[inference.method]
    by_method = inference.step_size == usual and "inference.step_size" not in settings.given
    if is_chosen(settings, "inference", "step_size") and not by_method:
        return settings
    return replace(settings, inference=replace(inference, step_size=small))


def _until_settled(settings: RunSettings) -> RunSettings:
    """Unless the user gave a length, or a tolerance."""
    trainer = settings.trainer
    if (
        trainer.max_steps
        or trainer.max_epochs
        or settings.tolerance
        or "tolerance" in settings.given
    ):
        return settings
    return replace(settings, tolerance=_TOLERANCES[settings.inference.method])


def with_theme_count(settings: RunSettings, n_themes: int) -> RunSettings:
    """`n_themes`, inside `model.filters` if that was chosen: the background then gives way."""
    model = settings.model
    if not is_chosen(settings, "model", "filters"):
        filters = model.background + FILTERS_A_THEME * n_themes
        return replace(settings, model=replace(model, themes=n_themes, filters=filters))
    return replace(settings, model=replace(model, themes=n_themes))


def with_chosen_themes(
    settings: RunSettings, corpus: Corpus, say: Callable[[str], None], n_guided: int = 0
) -> RunSettings:
    """Choose the number of themes from the text, and say so."""
    from convpgds.themes.number import CANDIDATES, choose_themes

    model, most = settings.model, CANDIDATES[-1]
    if is_chosen(settings, "model", "filters"):
        most = max(model.filters - min(model.background, model.filters // 2), 1)
    with progress.stage("starting"):
        choice = choose_themes(corpus, most)
    choice = choice._replace(themes=max(choice.themes, n_guided))
    say(f"Chose {choice.themes} themes for this text. model.themes=N asks for another number.")
    if choice.gain <= 0:
        say("These documents show no clear subjects, so doubt the themes. More text would help.")
    return with_theme_count(settings, choice.themes)


def is_chosen(settings: RunSettings, group: str, key: str) -> bool:
    """Whether the user named the key, or a preset moved it."""
    own = getattr(settings, group)
    return f"{group}.{key}" in settings.given or getattr(own, key) != getattr(type(own), key)


def unless_chosen(settings: RunSettings, **groups: dict[str, Any]) -> RunSettings:
    changed = {
        group: replace(
            getattr(settings, group),
            **{key: value for key, value in values.items() if not is_chosen(settings, group, key)},
        )
        for group, values in groups.items()
    }
    return replace(settings, **changed)
