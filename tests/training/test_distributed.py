"""trainer=ddp, with two gloo processes on the loopback interface."""

import json
import os
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path
from time import monotonic, sleep

import pandas as pd
import pytest
import torch
from torch.testing import assert_close

from tests.features.encoders import complaints, write_bert
from tests.themes.texts import ENGLISH, collection, subject_of
from tests.training.ranks import STEPS
from tests.training.tiny import (
    after_step,
    assert_same_runs,
    last_of,
    metrics_in,
    planted,
    run_train,
    step_of,
    train_arguments,
    write_csv,
)

pytestmark = pytest.mark.slow

DDP = ["trainer=ddp", "trainer.devices=2", "trainer.accelerator=cpu"]
LENGTH = f"trainer.max_steps={STEPS}"
CASES = {
    "hybrid": ["data.labelled=12", "encoder.word_dropout=0.2", "inference.temperature=1"],
    "themes": ["inference=sgmcmc", "model.themes=2", "model.background=2"],
    "themed-hybrid": ["model.themes=2", "model.background=2"],
    "sgmcmc": ["inference=sgmcmc", "inference.temperature=1"],
    # An encoder that stands still gives each document the same w, whichever process reads it.
    "still": [
        "optimizer.learning_rate=1e-30",
        "optimizer.embedding_rate=0",
        "encoder.word_dropout=0",
    ],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Run every case on two processes, whole and in two parts, in one launch."""
    folder = tmp_path_factory.mktemp("ranks")
    data, commands = write_csv(folder / "data.csv", planted()), {}
    for name, case in CASES.items():
        settings = [*case, *DDP, "data.batch_size=4"]
        commands[name] = train_arguments(data, folder / name, *settings, LENGTH)
        if name in ("hybrid", "sgmcmc"):
            parts = folder / f"{name}-parts"
            commands[f"{name}-begun"] = train_arguments(data, parts, *settings)
            commands[f"{name}-resumed"] = ["train", f"resume={last_of(parts)}", *DDP, LENGTH]
    texts = write_csv(folder / "texts.csv", collection())
    commands["explore"] = ["explore", f"data.path={texts}", f"out={folder / 'explore'}", *DDP]
    short = write_csv(folder / "short.csv", [(text, "") for text in complaints(60)])
    encoder = f"sentence_encoder={write_bert(folder / 'bert')}", "model.themes=3"
    commands["meaning"] = [
        "explore",
        f"data.path={short}",
        f"out={folder / 'meaning'}",
        *encoder,
        *DDP,
    ]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    command = [*torchrun, "-m", "tests.training.ranks", folder, json.dumps(commands)]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True, timeout=600)
    return folder


@pytest.mark.parametrize("name", [*CASES, "explore", "meaning", "hybrid-resumed", "sgmcmc-resumed"])
def test_ranks_stay_identical(name, folder):
    assert_close(*(torch.load(folder / f"{name}-{rank}.pt") for rank in (0, 1)), rtol=0, atol=0)


@pytest.mark.parametrize("name", ["sgmcmc", "themes", "still"])
def test_two_processes_match_one_with_the_joint_batch(name, folder, tmp_path):
    alone = {}
    with after_step(STEPS, lambda learner: alone.update(learner.model.globals.state_dict())):
        run_train(folder / "data.csv", tmp_path, *CASES[name], "data.batch_size=8", LENGTH)
    together = torch.load(folder / f"{name}-0.pt")
    assert_close(
        {key: together[f"model.globals.{key}"] for key in alone}, alone, rtol=1e-4, atol=1e-8
    )


@pytest.mark.parametrize("name", ["hybrid", "sgmcmc"])
def test_resuming_is_exact(name, folder):
    assert_same_runs(folder / name, folder / f"{name}-parts")


def test_explore_finds_the_subjects_and_writes_each_row_once(folder):
    out = folder / "explore"
    themes = json.loads((out / "themes.json").read_text("utf-8"))
    assert sorted(subject_of(theme, ENGLISH) for theme in themes) == sorted(ENGLISH)
    assert metrics_in(out)["themes/nmi"] == pytest.approx(1)
    assert len(pd.read_csv(out / "documents.csv")) == len(collection())
    assert (out / "report.html").is_file()


def test_one_process_prepares_the_corpus(folder):
    assert len(list(folder.glob("prepared-by-*"))) == 3  # the three files, once each


def test_the_processes_divide_the_encoding(folder):
    logs = [(folder / f"encoded-by-{rank}").read_text().splitlines() for rank in (0, 1)]
    assert not set(logs[0]) & set(logs[1])
    assert set(complaints(60)) <= {*logs[0], *logs[1]}


def test_without_torchrun_a_signal_to_one_process_saves_and_stops_both(data, tmp_path):
    endless = "trainer.max_steps=1000000", "trainer.val_check_interval=10"
    arguments = train_arguments(data, tmp_path, *DDP, *endless)
    with subprocess.Popen(
        [sys.executable, "-m", "convpgds", *arguments],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as first:
        try:
            deadline = monotonic() + 400
            while (
                not last_of(tmp_path).exists() and first.poll() is None and monotonic() < deadline
            ):
                sleep(0.1)
            first.send_signal(signal.SIGTERM)
            _, errors = first.communicate(timeout=120)  # ends once neither holds the pipe
        except BaseException:
            os.killpg(first.pid, signal.SIGKILL)
            raise
    assert first.returncode == 128 + signal.SIGTERM, errors
    assert "Traceback" not in errors
    (message,) = [line for line in errors.splitlines() if line.startswith("convpgds:")]
    assert f"SIGTERM at step {step_of(last_of(tmp_path)):,};" in message
    assert {"trainer=ddp", "trainer.devices=2"} < set(shlex.split(message))
