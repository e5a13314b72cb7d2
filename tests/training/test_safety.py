"""Whatever goes wrong, the last good checkpoint and finished runs survive."""

import errno
import resource
import shutil
import subprocess
import sys
from unittest.mock import patch

import pytest
import torch
from pytorch_lightning.loggers import TensorBoardLogger

from convpgds.predict.checkpoint import read_checkpoint
from tests.training.tiny import (
    after_step,
    best_of,
    last_of,
    refusal,
    run_train,
    step_of,
    train_arguments,
)


@pytest.mark.parametrize(
    ("method", "tensor", "named"),
    [
        ("hybrid", "encoder.local_means.bias", "log_likelihood"),
        ("hybrid", "head.output.bias", "classification_loss"),
        ("sgmcmc", "globals.filters", "filters"),
        ("gibbs", "globals.factor_weights", "factor_weights"),
    ],
)
def test_a_nan_stops_the_run_and_is_named(method, tensor, named, data, tmp_path, capsys):
    settings = f"inference={method}", "trainer.max_steps=9", "trainer.val_check_interval=2"
    with after_step(3, lambda learner: learner.model.state_dict()[tensor].fill_(torch.nan)):
        message = refusal(capsys, *train_arguments(data, tmp_path, *settings))
    assert named in message
    assert "step 4" in message
    for path in (last_of(tmp_path), best_of(tmp_path)):
        assert step_of(path) == 2
        assert all(value.isfinite().all() for value in read_checkpoint(path)["model"].values())


def test_a_wild_learning_rate_gets_advice(data, tmp_path, capsys):
    settings = "optimizer.learning_rate=1e20", "trainer.max_steps=20"
    message = refusal(capsys, *train_arguments(data, tmp_path, *settings))
    assert "non-finite" in message
    assert "optimizer.learning_rate" in message


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run")


def contents(out):
    return {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}


def test_a_full_disk_spares_the_checkpoints(copy, capsys):
    before, limits = contents(copy / "checkpoints"), resource.getrlimit(resource.RLIMIT_FSIZE)
    room = last_of(copy).stat().st_size // 2

    def fill_disk(_):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))

    try:
        with after_step(7, fill_disk):
            message = refusal(capsys, "train", f"resume={last_of(copy)}", "trainer.max_steps=7")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert f"Cannot write {last_of(copy)}" in message
    assert contents(copy / "checkpoints") == before


def test_a_disk_that_fills_under_the_logs_gets_a_message(data, tmp_path, capsys):
    full = OSError(errno.ENOSPC, "No space left on device")
    with patch.object(TensorBoardLogger, "log_metrics", side_effect=full):
        assert "No space left" in refusal(capsys, *train_arguments(data, tmp_path))


def test_a_finished_run_is_replaced_only_when_asked(copy, data, capsys):
    before = contents(copy)
    assert "overwrite=true" in refusal(capsys, *train_arguments(data, copy))
    assert "true or false" in refusal(capsys, *train_arguments(data, copy, "overwrite=no"))
    mistaken = train_arguments(data, copy, "overwrite=true", "word_vectors=absent.txt")
    assert "absent.txt" in refusal(capsys, *mistaken)
    assert contents(copy) == before

    assert run_train(data, copy, "overwrite=true")["train/steps"] == step_of(best_of(copy)) == 2
    (events,) = copy.glob("tensorboard/events.*")
    assert events not in before


@pytest.mark.slow
@pytest.mark.parametrize("room", [0, 3_000])
def test_a_disk_that_is_full_from_the_start_gets_one_line(room, data, tmp_path):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    run_train(data, tmp_path / "warm", "inference=sgmcmc")  # the caches are on another disk
    arguments = train_arguments(data, tmp_path / "run", "inference=sgmcmc")
    command = [sys.executable, "-B", "-m", "convpgds", *arguments]
    ended = subprocess.run(command, capture_output=True, text=True, preexec_fn=fill_disk)
    (message,) = ended.stderr.splitlines()
    assert (ended.returncode, message[:22]) == (2, "convpgds: Cannot write")


def test_a_disk_that_fills_as_the_logs_are_opened_gets_a_message(data, tmp_path, capsys):
    full = OSError(errno.ENOSPC, "No space left on device")
    with patch("torch.utils.tensorboard.writer.EventFileWriter", side_effect=full):
        assert "No space left" in refusal(capsys, *train_arguments(data, tmp_path))
