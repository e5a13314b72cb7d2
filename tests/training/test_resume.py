"""A run that is stopped and resumed equals an unbroken one."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from unittest.mock import patch

import pytest
import torch

from convpgds.cli.main import main
from convpgds.fitted.checkpoint import read_checkpoint
from convpgds.training.learner import Learner
from tests.training.tiny import (
    after_step,
    assert_same_runs,
    best_of,
    last_of,
    metrics_in,
    planted,
    refusal,
    run_train,
    step_of,
    train_arguments,
    write_csv,
)

# 43 training documents make 5 batches, so step 3 is in mid-epoch and off the schedule of checks.
SCHEDULE = ["trainer.max_steps=7", "trainer.val_check_interval=4"]
MEAN = ["inference.burn_in=1", "inference.thinning=2"]


def scripted_losses(losses, errors=None):
    """Give each step's validation this loss, and standard error."""
    validate = Learner.checked

    def scripted(learner):
        predictor, metrics = validate(learner)
        step = learner.steps_done
        error = errors[step] if errors else 0.0
        given = {"validation/loss": losses[step], "validation/loss_error": error}
        return predictor, metrics | given

    return patch.object(Learner, "checked", scripted)


@pytest.mark.parametrize(
    "settings",
    [
        "inference=hybrid loss=unsupervised",
        "inference=hybrid data.labelled=12 encoder.word_dropout=0.3 inference.temperature=1",
        "inference=sgmcmc inference.simplex_step=cir",
        "inference=gibbs",
    ],
)
def test_an_extended_run_equals_an_unbroken_one(settings, data, tmp_path):
    settings = [*settings.split(), *SCHEDULE, *MEAN]
    whole, parts = tmp_path / "whole", tmp_path / "parts"
    run_train(data, whole, *settings)
    run_train(data, parts, *settings, "trainer.max_steps=3")
    assert main(["train", f"resume={last_of(parts)}", "trainer.max_steps=7"]) == 0
    assert_same_runs(whole, parts)


@pytest.fixture(scope="module")
def unbroken(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    run_train(data, out, *SCHEDULE)
    return out


@pytest.mark.parametrize(("number", "step"), [(signal.SIGINT, 2), (signal.SIGTERM, 5)])
def test_a_signal_saves_and_says_how_to_go_on(number, step, data, unbroken, tmp_path, capsys):
    out, handler = tmp_path / "my run (1)", signal.getsignal(number)
    with after_step(step, lambda _: signal.raise_signal(number)):
        assert main(train_arguments(data, out, *SCHEDULE)) == 128 + number
    assert signal.getsignal(number) is handler
    assert step_of(last_of(out)) == step
    assert main(shlex.split(capsys.readouterr().err.partition("with: convpgds")[2])) == 0
    assert_same_runs(unbroken, out)


def test_a_second_interrupt_does_not_wait(data, tmp_path):
    handler = signal.getsignal(signal.SIGINT)
    with after_step(1, lambda _: [signal.raise_signal(signal.SIGINT) for _ in range(2)]):
        assert main(train_arguments(data, tmp_path)) == 130
    assert not last_of(tmp_path).exists()
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.slow
def test_early_stopping_keeps_the_best_wherever_the_run_paused(data, tmp_path, capsys):
    settings = "trainer.val_check_interval=2", "patience=2"
    with scripted_losses({1: 0.1, 2: 0.9, 4: 0.5, 6: 0.6, 8: 0.7, 10: 0.2}):
        run_train(data, tmp_path, *settings, "trainer.max_steps=1")
        resume = ["train", f"resume={last_of(tmp_path)}", "trainer.max_steps=10"]
        for _ in range(2):  # a run that has stopped early stays stopped
            assert main(resume) == 0
            assert (step_of(best_of(tmp_path)), step_of(last_of(tmp_path))) == (4, 8)
        assert "Stopped at step 8" in capsys.readouterr().out
        assert metrics_in(tmp_path)["train/best_step"] == 4

        assert main([*resume, "patience=null"]) == 0
        assert step_of(best_of(tmp_path)) == 10


def test_a_later_check_within_a_standard_error_of_the_lowest_is_best(data, tmp_path):
    with scripted_losses({1: 0.5, 2: 0.58, 3: 0.66}, errors={1: 0.1, 2: 0.1, 3: 0.5}):
        metrics = run_train(data, tmp_path, "trainer.val_check_interval=1", "trainer.max_steps=3")
    assert metrics["train/best_step"] == step_of(best_of(tmp_path)) == 2


def test_resuming_elsewhere_brings_the_best_along_and_leaves_the_source(data, tmp_path):
    source, target = tmp_path / "source", tmp_path / "target"
    with scripted_losses({1: 0.1, 2: 0.9, 3: 0.8}):
        run_train(data, source, "trainer.val_check_interval=1")
        saved = last_of(source).read_bytes()
        more = "trainer.max_steps=3", "evaluation.part=validation"
        assert main(["train", f"resume={last_of(source)}", f"out={target}", *more]) == 0
    assert (step_of(best_of(target)), step_of(last_of(target))) == (1, 3)
    assert "validation/accuracy" in metrics_in(target)
    assert last_of(source).read_bytes() == saved


def test_a_lone_checkpoint_resumes_on_another_trainer(unbroken, tmp_path):
    shutil.copy(last_of(unbroken), tmp_path / "moved.ckpt")
    out = tmp_path / "out"
    assert main(["train", f"resume={tmp_path}/moved.ckpt", f"out={out}", "trainer=cpu"]) == 0
    assert step_of(last_of(out)) == 7


def test_resuming_refuses_another_model_or_other_data(unbroken, tmp_path, capsys):
    out = shutil.copytree(unbroken, tmp_path / "run")
    other = write_csv(tmp_path / "other.csv", planted()[1:])
    resume = "train", f"resume={last_of(out)}", "trainer.max_steps=9"
    assert "model.filters=7: the checkpoint has 6" in refusal(capsys, *resume, "model.filters=7")
    assert "data or its split differs" in refusal(capsys, *resume, f"data.path={other}")
    assert "is the input file" in refusal(capsys, "train", f"resume={best_of(out)}")
    assert_same_runs(unbroken, out)


def test_seed_zero_is_a_seed_like_any_other(data, unbroken, tmp_path):
    torch.manual_seed(123)
    state = torch.get_rng_state()
    run_train(data, tmp_path / "0", *SCHEDULE, "seed=0")
    assert torch.equal(torch.get_rng_state(), state)
    assert_same_runs(unbroken, tmp_path / "0")

    run_train(data, tmp_path / "1", *SCHEDULE, "seed=1")
    models = [read_checkpoint(last_of(tmp_path / seed))["model"] for seed in "01"]
    assert not torch.equal(*(model["globals.transitions"] for model in models))


KILLED_WHILE_SAVING = """
import os, signal, sys, torch
from convpgds.cli.main import main

def save(content, file, save=torch.save):
    save(content, file)
    if content["progress"]["step"] == 7:
        file.truncate(1000)
        os.kill(os.getpid(), signal.SIGKILL)

torch.save = save
main(sys.argv[1:])
"""


@pytest.mark.slow
def test_a_process_killed_while_saving_resumes_under_another_hash_seed(data, tmp_path):
    settings = [*SCHEDULE, "data.labelled=12"]
    run_train(data, tmp_path / "whole", *settings)

    out = tmp_path / "killed"
    command = [sys.executable, "-c", KILLED_WHILE_SAVING, *train_arguments(data, out, *settings)]
    environment = os.environ | {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    killed = subprocess.run(command, env=environment | {"PYTHONHASHSEED": "1"})
    assert killed.returncode == -signal.SIGKILL
    assert step_of(last_of(out)) == step_of(best_of(out)) == 4

    resume = [sys.executable, "-m", "convpgds", "train", f"resume={last_of(out)}"]
    subprocess.run(resume, env=environment | {"PYTHONHASHSEED": "2"}, check=True)
    assert_same_runs(tmp_path / "whole", out)
    assert {path.name for path in last_of(out).parent.iterdir()} == {"best.ckpt", "last.ckpt"}
