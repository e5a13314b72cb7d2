"""Whatever goes wrong, the last good checkpoint and finished runs survive."""

import errno
import resource
import shlex
import shutil
import signal
import subprocess
import sys
from unittest.mock import patch

import pytest
import torch
from pytorch_lightning.loggers import TensorBoardLogger

from convpgds import ConvPGDS
from convpgds.cli.main import main
from convpgds.fitted.checkpoint import read_checkpoint
from tests.training.tiny import (
    after_step,
    assert_same_runs,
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
        assert all(value.isfinite().all() for value in read_checkpoint(path)["model"].values())
    assert step_of(last_of(tmp_path)) == 2
    models = (read_checkpoint(path(tmp_path))["model"] for path in (last_of, best_of))
    torch.testing.assert_close(*models, rtol=0, atol=0)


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
    assert f"Cannot write {last_of(copy / '.resumed')}" in message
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


@pytest.mark.parametrize("resuming", [False, True], ids=["overwrite", "extension"])
def test_a_stopped_run_leaves_the_old_one_whole_and_goes_on(resuming, data, tmp_path, capsys):
    out, whole, settings = tmp_path / "run", tmp_path / "whole", ["inference=gibbs"]
    run_train(data, whole, *settings, "trainer.max_steps=5")
    run_train(data, out, *settings, f"seed={int(not resuming)}")
    before = contents(out)
    how = f"resume={last_of(out)}" if resuming else "overwrite=true"
    with after_step(4, lambda _: signal.raise_signal(signal.SIGTERM)):
        assert main(train_arguments(data, out, *settings, "trainer.max_steps=5", how)) == 143
    stage = out / (".resumed" if resuming else ".unfinished")
    assert contents(out) == before | contents(stage)
    assert read_checkpoint(best_of(stage))["progress"] is None
    assert main(shlex.split(capsys.readouterr().err.partition("with: convpgds")[2])) == 0
    assert_same_runs(whole, out)
    assert not stage.exists()


def test_only_the_file_for_resuming_holds_a_gibbs_fits_tokens(data, tmp_path, capsys):
    def chunks(path):
        return (read_checkpoint(path)["progress"] or {}).get("chunks")

    out = tmp_path / "run"
    run_train(data, out, "inference=gibbs", "inference.chains=2")
    for chain in (out, out / "chains/1"):
        assert chunks(last_of(chain))
        assert not chunks(best_of(chain))
    elsewhere = f"resume={best_of(out)}", f"out={tmp_path / 'other'}"
    assert "last.ckpt" in refusal(capsys, "train", *elsewhere)

    shutil.copy(last_of(out), best_of(out))  # as release 0.1 left it
    ConvPGDS.load(best_of(out)).save(tmp_path / "saved.ckpt")
    assert main(["train", f"resume={last_of(out)}"]) == 0
    assert not any(map(chunks, [tmp_path / "saved.ckpt", *out.rglob("best.ckpt")]))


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
