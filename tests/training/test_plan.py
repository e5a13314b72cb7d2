"""A run is decided once, checked after that, and shown as it will really be."""

import pytest
import yaml

from convpgds.cli.help import describe
from convpgds.cli.settings import Explore, Train
from convpgds.config.overrides import load_settings
from convpgds.config.plan import Plan
from convpgds.config.schema import from_plain, keys_of, to_plain
from convpgds.errors import UserError
from convpgds.features import latent
from convpgds.labels import tied
from convpgds.training import finishing, fitting, planning
from convpgds.training.preparation import plan_run
from convpgds.training.run import train
from tests.training.newsroom import keep_labels, newsroom
from tests.training.tiny import corpus_of

TEXTS, TRUTH, _ = newsroom(150, seed=0)


def corpus_with(labels):
    return corpus_of(zip(TEXTS, labels, strict=True), test_share=0, validation_share=0)


def plan_for(kind, *overrides, labels=(None,) * 150):
    return plan_run(load_settings(kind, ["data=file", *overrides]), corpus_with(labels))[0]


def counting(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *a, **k: calls.append(a) or real(*a, **k))
    return calls


def test_the_help_of_explore_shows_what_it_runs():
    shown = yaml.safe_load("out:" + describe(Explore).partition("\nout:")[2])
    plan = to_plain(plan_for(Explore))
    assert plan["inference"]["method"] == "gibbs"
    for key in ("inference", "trainer", "evaluation", "tolerance"):
        assert shown[key] == plan[key]


@pytest.mark.parametrize("method", ["hybrid", "sgmcmc", "gibbs"])
def test_a_method_that_is_named_takes_nothing_from_the_usual_one(method):
    chosen = f"inference={method}", "model.themes=3"
    explored, trained = plan_for(Explore, *chosen), plan_for(Train, *chosen)
    assert (explored.inference, explored.trainer) == (trained.inference, trained.trainer)
    assert (explored.inference.mean_filters, explored.tolerance) == (False, None)


@pytest.mark.parametrize("limit", ["GIBBS_TOKENS", "GIBBS_THETAS"])
def test_a_large_corpus_is_explored_in_batches_and_chosen_values_stay(limit, monkeypatch):
    monkeypatch.setattr(planning, limit, 10)
    plan = plan_for(Explore, "inference.sweeps=2")
    assert (plan.inference.method, plan.inference.sweeps) == ("sgmcmc", 2)
    assert (plan.inference.burn_in, plan.trainer.max_steps, plan.tolerance) == (0, None, 0.001)


def test_a_length_that_is_given_is_run_to_its_end():
    assert plan_for(Explore, "trainer.max_steps=40").tolerance is None
    by_epochs = plan_for(Explore, "trainer.max_epochs=50")
    assert (by_epochs.tolerance, by_epochs.trainer.max_steps) == (None, None)


def test_settings_are_checked_against_the_route_that_is_taken():
    assert plan_for(Train, "tolerance=0.1", labels=keep_labels(TRUTH, 2)).classifier == "themes"
    with pytest.raises(UserError, match="tolerance watches themes"):
        plan_for(Train, "tolerance=0.1", labels=TRUTH)
    assert plan_for(Explore, "model.themes=300").model.filters > 300


def test_a_plan_is_stored_whole_and_its_decisions_are_no_settings():
    plan = plan_for(Train, labels=keep_labels(TRUTH, 8))
    assert plan.theme_names == ("markets", "science", "sport")
    assert plan.reasons[0] in plan.describe()
    assert from_plain(Plan, to_plain(plan), stored=True) == plan
    assert not {"classifier", "seed_words", "theme_names"} & keys_of(Train).keys()


def test_a_run_does_each_piece_of_work_once(tmp_path, monkeypatch):
    watched = (
        (latent, "latent_analysis"),
        (tied, "outsiders"),
        (finishing, "teach_classes"),
        (finishing, "describe_themes"),
        (fitting, "read_checkpoint"),
    )
    calls = [counting(monkeypatch, *each) for each in watched]
    request = load_settings(Train, ["data=file", f"out={tmp_path}", "trainer.max_steps=2"])
    train(request, corpus_with(keep_labels(TRUTH, 2)), say=lambda _: None)
    assert list(map(len, calls)) == [1, 1, 1, 1, 0]
