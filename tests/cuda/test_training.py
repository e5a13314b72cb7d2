"""Whole Lightning steps through the CUDA backend."""

from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import pytorch_lightning as pl
import torch
from torch.testing import assert_close

from convpgds.config.overrides import load_settings
from convpgds.config.request import Request
from convpgds.fitted.checkpoint import read_checkpoint, to_predictor
from convpgds.kernels.cuda import driver
from convpgds.text import prepare
from convpgds.training.run import train
from tests.training.tiny import built, outputs_of

pytestmark = pytest.mark.filterwarnings("ignore:::pytorch_lightning", "ignore:::lightning_fabric")

TINY = ["data=synthetic", "model.filters=6", "data.batch_size=3", "inference.sweeps=1"]
THEMES = "model.themes=2 model.background=2"
PLAIN_START = ["start=random", "word_vectors=null"]


def settings_of(*overrides):
    return load_settings(Request, [*TINY, *PLAIN_START, *overrides])


@pytest.fixture(scope="module")
def corpus():
    return prepare(settings_of().data, 0)


def take_steps(learner, data, n_steps, accelerator):
    pl.Trainer(
        accelerator=accelerator,
        devices=1,
        max_steps=n_steps,
        limit_val_batches=0,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    ).fit(learner, datamodule=data)
    assert learner.steps_done == n_steps


@pytest.mark.parametrize(
    "settings",
    [
        "inference=hybrid",
        "inference=hybrid model=cpfa inference.link=bernoulli inference.temperature=1",
        "inference=sgmcmc",
        "inference=sgmcmc model=conv_pgds inference.simplex_step=cir",
        "inference=gibbs",
        *(f"inference={method} {THEMES}" for method in ("hybrid", "sgmcmc", "gibbs")),
    ],
)
def test_steps_match_the_cpu_backend(settings, corpus, device, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    # Adam magnifies rounding in gradients near 0, enough to flip a later draw on another device.
    n_steps, learners = 1 if "hybrid" in settings and device.type == "cuda" else 2, {}
    for backend, accelerator in (("cuda", device.type), ("cpu", "cpu")):
        learner, data = built(settings_of(f"backend={backend}", *settings.split()), corpus)
        data.indices = data.indices[:4]  # all that Gibbs reads
        if learner.model.encoder is not None:
            learner.model.encoder.word_dropout = 0  # each device has its own generator
        take_steps(learner, data, n_steps, accelerator)
        assert learner.sampler.kernels.__name__ == f"convpgds.kernels.{backend}.backend"
        learners[backend] = learner
    ours, theirs = learners.values()
    assert torch.equal(ours.statistics.cells.cpu(), theirs.statistics.cells)
    for part in (lambda each: each.terms, lambda each: each.model.globals.state_dict()):
        assert_close(part(ours), part(theirs), rtol=1e-2, atol=1e-6, check_device=False)


@pytest.mark.parametrize("model", ["", THEMES])
@pytest.mark.parametrize("method", ["hybrid", "sgmcmc"])
def test_a_step_never_reads_a_value_on_the_device(
    method, model, corpus, emulated_cuda, monkeypatch
):
    """Meta tensors have no values, so whatever would make the host wait for a GPU fails here."""
    launched = []
    monkeypatch.setattr(driver, "DEVICE_TYPE", "meta")
    monkeypatch.setattr(
        driver, "gpu_of", lambda _: SimpleNamespace(run=lambda name, *_: launched.append(name))
    )
    learner, data = built(settings_of(f"inference={method}", *model.split()), corpus)
    learner.to("meta")
    learner.optimizers = lambda: SimpleNamespace(zero_grad=lambda: None, step=lambda: None)
    learner.manual_backward = torch.Tensor.backward
    if method == "hybrid":
        learner.encoder.use_kernels(learner.sampler.kernels)
    learner.training_step(data.stream().at(0).to(learner.device))
    assert {"sweep", "document_gammas" if model else "draw_tables", "tlasgr_step"} <= set(launched)
    assert ({"weibull_backward", "recur_backward"} <= set(launched)) == (method == "hybrid")


@pytest.mark.gpu
def test_a_default_hybrid_step_never_waits_for_the_gpu(corpus, gpu, no_synchronisation):
    learner, data = built(load_settings(Request, ["data=synthetic", "backend=cuda"]), corpus)
    plain_step, stream = learner.training_step, data.stream()

    def training_step(*_):
        loading = learner.steps_done < 2  # kernels and libraries, once
        with nullcontext() if loading else no_synchronisation():
            plain_step(stream.at(learner.steps_done).to(learner.device))

    learner.training_step = training_step
    take_steps(learner, data, 5, gpu.type)


@pytest.mark.slow
def test_a_checkpoint_from_the_cuda_backend_opens_on_the_cpu(corpus, device, tmp_path):
    run = [f"out={tmp_path}/run", "trainer.max_steps=3", "evaluation.baseline=false"]
    short = ["evaluation.burn_in=1", "evaluation.sweeps=1", "trainer.enable_progress_bar=false"]
    trained, _ = train(settings_of(*run, *short), corpus)
    assert trained.kernels.__name__ == "convpgds.kernels.cuda.backend"
    assert trained.device.type == device.type

    opened = to_predictor(read_checkpoint(tmp_path / "run/checkpoints/best.ckpt"))
    assert opened.device.type == "cpu"
    ours, theirs = (outputs_of(each, corpus, corpus.test[:10]) for each in (trained, opened))
    assert_close(ours, theirs, rtol=1e-2, atol=1e-2)
