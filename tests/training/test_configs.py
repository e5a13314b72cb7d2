"""Every shipped config, and every model under every method, takes a step."""

import os
from dataclasses import replace
from unittest.mock import patch

import pytest
import torch

from convpgds.config.overrides import load_settings
from convpgds.config.presets import CONFIG_FOLDER
from convpgds.config.request import Request
from convpgds.training import methods
from convpgds.training.trainer import build_trainer, quiet_lightning
from tests.training.tiny import QUICK, SMALL_MODEL, built, corpus_of, planted, tiny_settings

OPTIONS = sorted(f"{path.parent.name}={path.stem}" for path in CONFIG_FOLDER.glob("*/*.yaml"))


def take_step(settings, corpus, out):
    """One step under Lightning, which must move the filters and keep them on the simplex."""
    unscored = {"logger": False, "limit_val_batches": 0}
    trainer = replace(settings.trainer, max_steps=1, extra=unscored)
    learner, data = built(replace(settings, trainer=trainer), corpus)
    before = learner.model.globals.filters.clone()
    with quiet_lightning():
        device = "cuda" if trainer.accelerator == "gpu" else "cpu"
        build_trainer(data, device, out, []).fit(learner, datamodule=data)
    filters = learner.model.globals.filters.cpu()
    assert learner.steps_done == 1
    assert not torch.equal(filters, before)
    torch.testing.assert_close(filters.sum((0, 1)), torch.ones(filters.shape[2]))
    for name, value in (learner.terms | learner.state_dict()).items():
        assert value.isfinite().all(), name
    return learner


@pytest.fixture(scope="module")
def corpus():
    return corpus_of(planted())


@pytest.fixture
def process_group():
    with patch.dict(os.environ):
        yield
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()


@pytest.mark.usefixtures("process_group")
@pytest.mark.parametrize(
    "option",
    [pytest.param(o, marks=[pytest.mark.gpu] * (o == "trainer=gpu")) for o in OPTIONS],
)
def test_a_shipped_config_takes_a_step(option, tmp_path):
    small = [*SMALL_MODEL, *QUICK, "data.path=replaced.csv", "trainer.devices=1"]
    small += ["backend=auto"] * (option == "trainer=gpu")
    config = load_settings(Request, [option, *small])
    data = config.data
    rows = [
        (text, (label, "long") if data.several_labels and len(text) > 300 else label)
        for text, label in planted()
    ]
    kept = {"labelled": data.labelled and 10, "multilabel": data.several_labels}
    take_step(config, corpus_of(rows, stop_words=data.stop_words, **kept), tmp_path)


@pytest.mark.parametrize("model", ["cpfa", "conv_pgds", "bi_conv_pgds"])
@pytest.mark.parametrize("method", ["hybrid", "sgmcmc", "gibbs"])
def test_each_model_takes_a_step_by_each_method(model, method, corpus, tmp_path):
    for width in (1, 2, 4):
        config = tiny_settings(f"model={model}", f"inference={method}", f"model.width={width}")
        learner = take_step(config, corpus, tmp_path)
        assert learner.model.globals.filters.shape[1:] == (width, 6)
    directions = ["cpfa", "conv_pgds", "bi_conv_pgds"].index(model)
    assert len(learner.model.globals.transitions) == directions
    if method == "hybrid":
        assert learner.model.head.word_scores[0].weight.grad.any()


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_mixed_precision_reaches_only_the_networks(backend, corpus, tmp_path):
    real_elbo, types, terms = methods.elbo, set(), {}

    def checked_elbo(sampler, settings, batch, posterior, key):
        assert not torch.is_autocast_enabled("cpu")
        assert {part.dtype for part in posterior} == {torch.float32}
        return real_elbo(sampler, settings, batch, posterior, key)

    def note_type(module, _, output):
        if isinstance(module, torch.nn.Linear):
            types.add(output.dtype)

    for precision, expected in {"32-true": torch.float32, "bf16-mixed": torch.bfloat16}.items():
        types.clear()
        config = tiny_settings(f"trainer.precision={precision}", f"backend={backend}")
        with (
            patch.object(methods, "elbo", checked_elbo),
            torch.nn.modules.module.register_module_forward_hook(note_type),
        ):
            learner = take_step(config, corpus, tmp_path)
        assert types == {expected}
        stored = learner.model.state_dict().values()
        assert {value.dtype for value in stored if value.is_floating_point()} == {torch.float32}
        terms[precision] = learner.terms
    torch.testing.assert_close(*terms.values(), rtol=0.05, atol=0.01)
