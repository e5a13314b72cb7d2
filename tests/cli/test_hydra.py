"""Hydra's own flags and plugins, values as typed, and programs that use Hydra themselves."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name

import hydra
import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from convpgds import ConvPGDS
from convpgds.cli.help import describe
from convpgds.cli.main import main
from convpgds.cli.settings import Report, Train
from convpgds.config.overrides import load_settings
from convpgds.config.presets import CONFIG_FOLDER
from convpgds.config.schema import from_plain, to_plain
from convpgds.model.settings import ModelSettings
from tests.training.tiny import QUICK, SMALL_MODEL, metrics_in, planted, refusal, train_arguments

SAMPLER = "inference=sgmcmc", "+trainer.logger=false"


def test_cfg_job_shows_the_settings_and_runs_nothing(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["train", "data.path=a (1).csv", "--cfg", "job", "inference=gibbs"]) == 0
    shown = yaml.safe_load(capsys.readouterr().out)
    assert (shown["data"]["name"], shown["data"]["path"]) == ("file", "a (1).csv")
    assert (shown["inference"]["link"], shown["model"]["width"]) == ("bernoulli", 3)
    assert not list(tmp_path.iterdir())


def test_an_experiment_of_the_users_own(data, tmp_path, capsys):
    (folder := tmp_path / "conf" / "experiment").mkdir(parents=True)
    head = "# @package _global_\ndefaults: [{override /model: cpfa}]\n"
    (folder / "mine.yaml").write_text(head + "model: {width: 2}")
    (folder / "typo.yaml").write_text(head + "model: {widht: 2}")
    (folder / "pathed.yaml").write_text(head + "data: {path: a.csv}")
    flags, out = ["--config-dir", str(folder.parent)], tmp_path / "run"
    assert main([*train_arguments(data, out, "experiment=mine", *SAMPLER), *flags]) == 0
    model = yaml.safe_load((out / "config.yaml").read_text("utf-8"))["model"]
    assert (model["directions"], model["width"]) == (0, 2)
    assert "no setting model.widht" in refusal(capsys, "train", "experiment=typo", *flags)
    assert "override /data: file" in refusal(capsys, "train", "experiment=pathed", *flags)
    assert "absent" in refusal(capsys, "train", "--config-dir", "absent")


@pytest.mark.slow
def test_a_glob_under_a_launcher_plugin(data, tmp_path):
    plugin = "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "+optimized_metric=test/accuracy"
    arguments = train_arguments(data, tmp_path, *SAMPLER, "-m", "model=glob(*pgds)", *plugin)
    subprocess.run([sys.executable, "-m", "convpgds", *arguments], check=True, timeout=600)
    summary = json.loads((tmp_path / "summary.json").read_text("utf-8"))
    assert [group["settings"] for group in summary] == ["model=bi_conv_pgds", "model=conv_pgds"]
    name = "test/masked_perplexity"
    assert [group["mean"][name] for group in summary] == [
        metrics_in(tmp_path / n)[name] for n in "01"
    ]


def test_estimators_leave_a_programs_hydra_alone_and_work_in_two_threads():
    texts, labels = zip(*planted(), strict=True)
    overrides = [*SMALL_MODEL, *QUICK, "encoder.word_dropout=0.3"]

    def fit(seed):
        return ConvPGDS(seed=seed, overrides=overrides).fit(texts, labels).predict_proba(texts)

    with hydra.initialize(version_base="1.3"), ThreadPoolExecutor(2) as threads:
        np.testing.assert_array_equal(*threads.map(fit, [1, 1]))
        assert hydra.compose(overrides=["+mine=1"]) == {"mine": 1}


TYPED = [
    "price ${usd}",
    "1.10",
    "[draft] Reviews",
    r"\\server\share\a",
    "a,b",
    "true",
    " x",
    "'Tis",
]


@pytest.mark.parametrize("text", TYPED)
def test_text_is_taken_as_typed(text):
    given = [f"{key}={text}" for key in ("ckpt", "title", "data.text")]
    report = load_settings(Report, [*given, "out=a.html"])
    assert (report.ckpt, report.title, report.data.text) == (Path(text), text, text)


@settings(max_examples=8)
@given(st.text("ab1 .,:=[]{}()$%*?#~é-", min_size=4))
def test_any_title_is_taken_as_typed(title):
    assert load_settings(Report, ["ckpt=a", "out=a.html", f"title={title}"]).title == title


def test_hydras_own_syntax_still_works():
    run = load_settings(
        Train,
        [
            "out=runs/${seed}",
            "data.path='a,b.csv'",
            "data.text=2",
            "data.label=null",
            r"data.id=a\,b",
            "data.keep=[Âge (ans), 3,1.50]",
        ],
    )
    assert (run.out, run.data.path, run.data.text) == (Path("runs/0"), "a,b.csv", 2)
    assert (run.data.label, run.data.id, run.data.keep) == (None, "a,b", ("Âge (ans)", 3, "1.50"))


def test_an_added_key_is_kept_and_said_to_have_no_effect(caplog):
    run = load_settings(Train, ["+note=first"])
    assert [message.split()[0] for message in caplog.messages] == ["note"]
    assert from_plain(Train, to_plain(run)) == run
    assert to_plain(run)["note"] == "first"


@dataclass(frozen=True)
class Deeper(ModelSettings):
    depth: int = 2  # how deep it goes


@dataclass(frozen=True, kw_only=True)
class TrainDeeper(Train):
    model: Deeper = field(default_factory=Deeper)


def test_a_new_field_is_a_key_with_help_and_a_default_for_stored_runs():
    assert "\n  depth: 2  # how deep it goes\n" in describe(TrainDeeper)
    run = load_settings(TrainDeeper, ["model.depth=3"])
    stored = to_plain(replace(run, model=ModelSettings()))
    assert (run.model.depth, from_plain(TrainDeeper, stored, stored=True).model.depth) == (3, 2)


@pytest.mark.parametrize("preset", ["encoder/conv_recurrent", "head/attention"])
def test_a_networks_preset_has_its_classs_defaults(preset):
    options = yaml.safe_load((CONFIG_FOLDER / f"{preset}.yaml").read_text("utf-8"))
    arguments = signature(resolve_name(options.pop("_target_"))).parameters.values()
    assert options == {each.name: each.default for each in arguments if each.default != each.empty}
