"""Help, and one clear message for each mistake."""

import subprocess
import sys

import pytest
import torch
import yaml

from convpgds.cli.main import COMMANDS, main
from convpgds.cli.settings import Topics
from convpgds.config.overrides import load_settings
from tests.training.tiny import planted, refusal, train_arguments, write_csv

HELP_AND_MODULES = """
import sys
from convpgds.cli.main import main
assert main(["--help"]) == main(["train", "--help"]) == 0
print(*sys.modules, file=sys.stderr)
"""


def test_help_imports_no_heavy_library():
    shown = subprocess.run(
        [sys.executable, "-c", HELP_AND_MODULES], capture_output=True, text=True, check=True
    )
    assert all(command in shown.stdout for command in COMMANDS)
    heavy = {"torch", "numpy", "numba", "pandas", "sklearn", "scipy", "pytorch_lightning"}
    assert not heavy & set(shown.stderr.split())


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_lists_its_settings(command, capsys):
    assert main([command, "--help"]) == 0
    shown = capsys.readouterr().out
    assert "\nout:" in shown
    assert "type: ignore" not in shown


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("fit", "no command 'fit'"),
        ("evaluate", "Give ckpt="),
        ("train --seed 1", "key=value"),
        ("topics ckpt=a --multirun", "--multirun is for"),
    ],
)
def test_a_misused_command_is_explained(arguments, cause, capsys):
    assert cause in refusal(capsys, *arguments.split())


MISTAKES = {
    "data.path=absent.csv": "no file or folder at absent.csv",
    "data.text=review": "review",
    "data.label=stars": "stars",
    "model=lda": "model/lda",
    "model.topics=5": "model.topics",
    "+model.topics=5": "topics",
    "model.filters=[5": "Bad override",
    "model.filters=5,6": "--multirun",
    "model.filters=many": "model.filters is 'many'",
    "model.filters=1000000": "model.filters is 1000000; it must be less than or equal to 4096",
    "seed=${nowhere}": "nowhere",
    "seed=1.5": "seed is 1.5",
    "~seed": "seed cannot be removed",
    "optimizer=3": "group of settings",
    "imports={a:b}": "Cannot import",
    "imports=[no_such_module]": "no_such_module",
    "imports=[1]": "Cannot import",
    "hydra.no_such_key=1": "no_such_key",
    "data.path=~$locked.xlsx": "/~$locked.xlsx",
    "encoder._target_=[1]": "not a known Encoder",
    "+trainer.callbacks=[a]": "Python objects",
    "trainer.max_time=30": "DD:HH:MM:SS",
    "out=null": "must be a path",
    "inference.step_size=fast": "inference.step_size",
    "encoder.hidden_size=0": "encoder.hidden_size",
    "encoder.word_dropout=1": "a share below 1",
    "+head.depth=2": "depth",
    "trainer.max_steps=0": "trainer.max_steps",
    "trainer.max_steps=-1": "trainer.max_steps is -1",
    "+optimizer.weight_decay=0.1": "no setting optimizer.weight_decay",
    "+data.rules=1": "no setting data.rules",
    "trainer.precision=64-true": "bf16-mixed",
    "trainer.devices=2": "trainer=ddp",
    "+trainer.gradient_clip_val=1": "clip",
    "trainer=ddp inference=gibbs": "trainer=ddp is for",
    "loss=supervised data.label=null": "needs training labels",
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_bad_setting_gets_one_message(mistake, data, tmp_path, capsys):
    assert MISTAKES[mistake] in refusal(capsys, *train_arguments(data, tmp_path, *mistake.split()))
    assert not list(tmp_path.rglob("*.ckpt"))


@pytest.mark.parametrize("setting", ["backend=cuda", "trainer=gpu"])
def test_asking_for_an_absent_gpu(setting, data, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    arguments = train_arguments(data, tmp_path, "backend=auto", setting)
    assert "needs an NVIDIA GPU" in refusal(capsys, *arguments)


@pytest.mark.parametrize("rows", [[], [("", "a"), ("...", "b")]])
def test_an_empty_corpus(rows, tmp_path, capsys):
    data = write_csv(tmp_path / "empty.csv", rows)
    assert "corpus is empty" in refusal(capsys, *train_arguments(data, tmp_path))


def test_several_launched_processes_need_ddp(data, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert "trainer=ddp" in refusal(capsys, *train_arguments(data, tmp_path))


@pytest.mark.parametrize("path", ["007", "1.10", "l'été (2).csv", "a=b; c.csv", r"C:\my\new.csv"])
def test_a_path_is_taken_as_typed(path):
    assert str(load_settings(Topics, [f"ckpt={path}"]).ckpt) == path


def test_a_run_from_names_that_hydra_would_refuse(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = write_csv(tmp_path / "avis (été).csv", planted(), ("Réponse (libre)", "label"))
    out = tmp_path / "résultats 1"
    settings = "data.text=Réponse (libre)", "trainer.enable_progress_bar=true"
    assert main(train_arguments(data.name, out, *settings)) == 0
    shown = capsys.readouterr()
    assert "Read 60 rows" in shown.out
    assert shown.out.endswith(f"tensorboard --logdir '{out}'\n")
    assert "2/2" in shown.err
    saved = yaml.safe_load((out / "config.yaml").read_text("utf-8"))["data"]
    assert (saved["name"], saved["path"]) == ("file", str(data.resolve()))
