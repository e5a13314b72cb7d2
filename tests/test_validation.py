"""Settings refuse in one line what their types do not allow, and take values as they come."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from convpgds.cli.settings import Topics, Train
from convpgds.config.overrides import load_settings
from convpgds.config.plan import Plan
from convpgds.config.run import TrainerSettings
from convpgds.config.schema import from_plain, leaves_of, overlaid, to_plain
from convpgds.errors import UserError
from convpgds.fitted.checkpoint import plan_of
from convpgds.fitted.migrations import migrate
from convpgds.inference.settings import InferenceSettings
from convpgds.model.settings import ModelSettings
from convpgds.text import DataSettings, Tokenizer
from convpgds.tucker.settings import FitSettings


@pytest.mark.parametrize(
    ("kind", "key", "value", "allowed"),
    [
        (ModelSettings, "model.filters", 0, "be greater than or equal to 1"),
        (ModelSettings, "model.filters", True, "be a whole number"),
        (ModelSettings, "model.concentration", float("inf"), "be a finite number"),
        (InferenceSettings, "inference.link", "logit", "be 'poisson' or 'bernoulli'"),
        (DataSettings, "data.label", 1.5, "be text or a whole number"),
        (DataSettings, "data.path", "", "not be empty"),
        (Tokenizer, "data.stop_words", "the", "be a list, such as [a,b]"),
        (TrainerSettings, "trainer.precision", 32, "be '32-true' or 'bf16-mixed'"),
        (FitSettings, "sweeps", None, "be a whole number"),
        (Topics, "ckpt", "", "be a path"),
    ],
)
def test_a_refusal_names_the_key_the_value_and_what_is_allowed(kind, key, value, allowed):
    with pytest.raises(UserError) as refusal:
        kind(**{key.rpartition(".")[2]: value})
    assert str(refusal.value) == f"{key} is {value!r}; it must {allowed}."


def test_numpys_numbers_become_pythons():
    fit = FitSettings(core=[np.int64(2), 3], sweeps=np.int32(7), heldout=np.float32(0.5))
    assert repr((fit.core, fit.sweeps, fit.heldout)) == "((2, 3), 7, 0.5)"


def test_a_tilde_is_a_home_or_part_of_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Topics(ckpt="~/a").ckpt == Path.home() / "a"
    for name in ("./~", "~$a.xlsx"):
        assert replace(Topics(ckpt=name)).ckpt == tmp_path / name


RELEASED = Path(__file__).parent / "fixtures" / "checkpoint_v1" / "hybrid.ckpt"


def test_stored_spellings_of_defaults_open_as_the_defaults():
    content = torch.load(RELEASED, weights_only=True)
    spelled = {"max_steps": -1, "min_epochs": -1, "log_every_n_steps": None, "precision": 32}
    content["config"]["trainer"] = spelled
    content["config"]["optimizer"]["weight_decay"] = 0.1
    assert plan_of(migrate(content)).trainer == TrainerSettings(extra={"min_epochs": None})


def test_a_resumed_run_keeps_its_rules_which_are_no_key():
    resumed = load_settings(Train, [f"resume={RELEASED}"])
    assert (resumed.data.rules, DataSettings().rules) == (1, 3)
    assert "rules" not in to_plain(resumed.data)


SCALARS = st.none() | st.booleans() | st.integers(-2, 9) | st.floats() | st.text("a1/", max_size=3)


@settings(max_examples=300)
@given(st.sampled_from(list(dict(leaves_of(Plan)))), SCALARS | st.lists(SCALARS, max_size=2))
def test_any_value_is_refused_in_one_line_or_stored_and_read_back(key, value):
    try:
        plan = from_plain(Plan, overlaid(to_plain(Plan()), {key: value}))
    except UserError as error:
        outcome = len(str(error).splitlines()) == 1
    else:
        outcome = from_plain(Plan, to_plain(plan), stored=True) == plan
    assert outcome
