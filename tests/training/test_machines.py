"""Under SLURM, beside a GPU without PyCUDA, and with Lightning's lower limits."""

import signal
from functools import cache

import pytest
import torch
from pytorch_lightning.plugins.environments import SLURMEnvironment
from pytorch_lightning.utilities import rank_zero_only

from convpgds.cli.main import main
from convpgds.errors import UserError
from convpgds.kernels import devices
from convpgds.kernels.cuda import backend
from convpgds.training.distributed import is_first_process
from convpgds.training.trainer import build_trainer
from tests.training.tiny import (
    after_step,
    built,
    corpus_of,
    last_of,
    planted,
    run_train,
    step_of,
    tiny_settings,
    train_arguments,
)


@pytest.fixture
def slurm(monkeypatch):
    monkeypatch.setattr(rank_zero_only, "rank", 0)  # so that it is put back

    def allocate(**values):
        for name, value in ({"JOB_NAME": "job", "JOB_ID": 7, "NODEID": 0} | values).items():
            monkeypatch.setenv(f"SLURM_{name}", str(value))

    return allocate


def four_processes(out):
    settings = tiny_settings("trainer=ddp", "trainer.devices=4")
    return build_trainer(built(settings, corpus_of(planted()))[1], "cpu", out, [])


def test_one_process_in_a_job_of_four_tasks(slurm, data, tmp_path):
    slurm(NTASKS=4, PROCID=2, LOCALID=2, STEP_ID=0)
    rank_zero_only.rank = 2  # as Lightning sets it on import
    assert run_train(data, tmp_path, "inference=sgmcmc")["train/steps"] == 2
    assert list(tmp_path.glob("tensorboard/events.*"))


@pytest.mark.parametrize("job", [{"NTASKS": 1, "STEP_ID": 0}, {"NTASKS": 4}])
def test_one_task_or_a_batch_script_starts_its_own_processes(job, slurm, tmp_path):
    slurm(PROCID=0, LOCALID=0, **job)
    trainer = four_processes(tmp_path)
    assert trainer.world_size == 4
    assert not trainer.strategy.cluster_environment.creates_processes_externally


def test_the_tasks_of_srun_are_the_processes(slurm, tmp_path):
    slurm(NTASKS=4, NTASKS_PER_NODE=4, PROCID=2, LOCALID=2, STEP_ID=0)
    cluster = four_processes(tmp_path).strategy.cluster_environment
    assert isinstance(cluster, SLURMEnvironment)
    assert (cluster.world_size(), cluster.auto_requeue, is_first_process()) == (4, False, False)


def test_a_gpu_without_pycuda(monkeypatch, caplog):
    def unavailable():
        raise UserError("backend=cuda cannot run") from ImportError("No module named 'pycuda'")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(backend, "check_available", unavailable)
    monkeypatch.setattr(devices, "_has_cuda_kernels", cache(devices._has_cuda_kernels.__wrapped__))
    assert devices.choose_device("auto") == devices.choose_device("auto") == "cpu"
    (line,) = caplog.messages
    assert "pip install 'convpgds[cuda]'" in line
    assert devices.choose_device("auto", "gpu") == "cuda"
    assert devices.backend_on("auto", "cuda") == "reference"
    with pytest.raises(UserError, match="cannot run"):
        devices.choose_device("cuda")


@pytest.mark.parametrize("method", ["gibbs", "sgmcmc"])
def test_a_lower_limit_holds_back_neither_the_end_nor_a_signal(method, data, tmp_path):
    settings = f"inference={method}", "+trainer.min_epochs=50", "data.label=null"
    assert run_train(data, tmp_path / "ended", *settings)["train/steps"] == 2
    with after_step(1, lambda _: signal.raise_signal(signal.SIGTERM)):
        assert main(train_arguments(data, tmp_path / "stopped", *settings)) == 143
    assert step_of(last_of(tmp_path / "stopped")) == 1


def test_a_time_limit_waits_for_the_lower_limit_and_starts_anew_on_resuming(data, tmp_path):
    limits = "trainer.max_steps=9", "trainer.max_time=00:00:00:00", "+trainer.min_epochs=3"
    assert run_train(data, tmp_path, "inference=gibbs", *limits)["train/steps"] == 3
    assert main(["train", f"resume={last_of(tmp_path)}", "trainer.max_time=00:01:00:00"]) == 0
    assert step_of(last_of(tmp_path)) == 9
