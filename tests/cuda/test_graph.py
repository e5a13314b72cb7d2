"""The hybrid's step in a CUDA graph: on a GPU, and with a stand-in on the emulator."""

from contextlib import nullcontext
from unittest.mock import patch

import pytest
import torch
from pytorch_lightning import Callback
from torch.testing import assert_close

from convpgds.errors import UserError
from convpgds.kernels.cuda import backend, graphs
from convpgds.kernels.keys import DeviceKey, derive
from convpgds.training.graphed import GraphedHybrid, check_graphable
from convpgds.training.run import train
from tests.cuda.graph_double import CaptureError
from tests.training.tiny import built, corpus_of, planted, stock_trainer, tiny_settings

pytestmark = pytest.mark.filterwarnings("ignore:::pytorch_lightning", "ignore:::lightning_fabric")

TINY = "backend=auto start=random word_vectors=null data.batch_size=3 inference.sweeps=2"
# Between them these reach every number, key and random draw that a step has.
FULL = "model.themes=2 model.background=2 encoder.word_dropout=0.3 loss.adversarial=0.5"
FULL += " inference.temperature=1 inference.thinning=2 loss.halves=1"
VARIANTS = [
    FULL,
    *(
        pytest.param(each, marks=pytest.mark.slow)
        for each in (
            "loss=unsupervised",
            "model=conv_pgds inference.simplex_step=cir inference.sweeps=0 head=mean",
            "model=cpfa loss=supervised trainer.precision=bf16-mixed",
            "model.themes=2 model.background=2 inference.prior_gradient=true",
        )
    ),
]


@pytest.fixture(scope="module")
def corpus():
    return corpus_of([(text[:90], label) for text, label in planted()], labelled=20)


@pytest.fixture
def fit(corpus, device):
    def fit(variant, n_steps, graph=True, ckpt_path=None, callbacks=()):
        settings = tiny_settings(*f"{TINY} {variant} cuda_graph={graph}".split())
        learner, data = built(settings, corpus)
        options = {"accelerator": device.type, "devices": 1, "callbacks": list(callbacks)}
        options["precision"] = settings.trainer.precision
        trainer = stock_trainer(max_steps=n_steps, limit_val_batches=0, **options)
        trainer.fit(learner, datamodule=data, ckpt_path=ckpt_path)
        assert trainer.global_step == learner.steps_done == n_steps
        return learner

    return fit


def state_of(learner):
    optimizer = learner.trainer.optimizers[0].state_dict()["state"]
    return learner.state_dict(), optimizer, learner.terms, learner.statistics


def assert_same_steps(ours, theirs, exactly):
    """Adam magnifies the rounding of a gradient near 0, up to a whole step."""
    if exactly:
        return assert_close(state_of(ours), state_of(theirs), rtol=0, atol=0)
    assert (ours.statistics.cells == theirs.statistics.cells).float().mean() > 0.9
    for part in (lambda each: each.terms, lambda each: each.stepper.filter_mass):
        assert_close(part(ours), part(theirs), rtol=2e-2, atol=1e-3)
    return assert_close(ours.model.globals.filters, theirs.model.globals.filters, rtol=0, atol=1e-2)


class Replays(Callback):
    """Lists the steps that reused a graph from an earlier step."""

    def __init__(self):
        self.steps = []

    def on_train_batch_start(self, trainer, learner, *_):
        self.before = [each.graph for each in learner.graphs.by_shape.values()]

    def on_train_batch_end(self, trainer, learner, *_):
        if self.before == [each.graph for each in learner.graphs.by_shape.values()]:
            self.steps.append(learner.steps_done - 1)


@pytest.mark.parametrize("variant", VARIANTS)
def test_replays_equal_the_same_steps_without_a_graph(variant, fit, device):
    replayed = fit(variant, 9, callbacks=[replays := Replays()])
    with patch.object(graphs.Graphs, "run", lambda _, work, *arguments: work(*arguments)):
        eager = fit(variant, 9)
    assert len(replays.steps) >= 2
    assert_same_steps(replayed, eager, exactly=device.type == "cpu")


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_graph_takes_the_plain_steps(variant, fit):
    assert_same_steps(fit(variant, 5), fit(variant, 5, graph=False), exactly=False)


@pytest.mark.slow
def test_a_run_resumes_exactly(fit, device, tmp_path):
    fit(FULL, 4).trainer.save_checkpoint(tmp_path / "4.ckpt")
    resumed = fit(FULL, 9, ckpt_path=tmp_path / "4.ckpt")
    assert_same_steps(resumed, fit(FULL, 9), exactly=device.type == "cpu")
    plain = fit(FULL, 6, graph=False, ckpt_path=tmp_path / "4.ckpt")
    assert_same_steps(plain, fit(FULL, 6), exactly=False)


@pytest.mark.slow
def test_a_whole_run_checks_and_saves_between_replays(corpus, device, tmp_path):
    run = f"{TINY} cuda_graph=true trainer.max_steps=8 trainer.val_check_interval=4 out={tmp_path}"
    _, metrics = train(tiny_settings(*run.split()), corpus)
    assert metrics["train/steps"] == 8
    assert (tmp_path / "checkpoints/best.ckpt").is_file()


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["gpu"], indirect=True)
def test_a_replayed_step_never_waits_for_the_gpu(fit, no_synchronisation):
    fit(FULL, 9, callbacks=[replays := Replays()])
    plain_step, checked = GraphedHybrid.training_step, []

    def training_step(learner, step):
        replayed = learner.steps_done in replays.steps  # a capture does wait
        with no_synchronisation() if replayed else nullcontext():
            plain_step(learner, step)
        checked.append(replayed)

    with patch.object(GraphedHybrid, "training_step", training_step):
        fit(FULL, 9)
    assert sum(checked) >= 2


def test_a_device_key_draws_anew_in_each_replay_and_a_plain_one_does_not(device):
    shapes = torch.ones(5, dtype=torch.float64, device=device)
    key, runner = DeviceKey(shapes.new_zeros((), dtype=torch.int64)), graphs.Graphs(shapes.device)

    def draw(shapes):
        return [backend.log_gamma(shapes, derive(each, "a", 1)) for each in (key, key.value)]

    for step in range(4):
        key.set(derive(step))
        held, plain = runner.run(draw, shapes + step)
        wanted = backend.log_gamma(shapes + step, derive(derive(step), "a", 1))
        assert torch.equal(held, wanted)
        assert torch.equal(plain, wanted) == (step < 2)


@pytest.mark.parametrize(
    "work",
    [
        lambda x: x * float(x[0]),
        lambda x: x * x.tolist()[0],
        lambda x: x[x > 0],
        lambda x: torch.repeat_interleave(x.long()),
        lambda x: x + torch.tensor([1.0, 2.0]),
        lambda x: x + torch.rand(2),
    ],
)
def test_the_stand_in_refuses_what_a_graph_cannot_hold(work, emulated_cuda):
    runner = graphs.Graphs(torch.device("cpu"))
    runner.run(work, torch.ones(2))
    with pytest.raises(CaptureError):
        runner.run(work, torch.ones(2))


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("inference.method=sgmcmc", "inference=hybrid alone"),
        ("inference.link=bernoulli", "Bernoulli link"),
        ("trainer.strategy=ddp", "one process"),
        ("head._target_=mine.Head", "head of your own"),
        ("encoder.context_size=257", "at most 256"),
        ("backend=cpu", "needs backend=cuda"),
        ("backend=reference", "needs backend=cuda"),
    ],
)
def test_what_a_graph_cannot_serve_is_refused(override, cause):
    check_graphable(tiny_settings(override), "cpu")
    with pytest.raises(UserError, match=f"{cause}.*Set cuda_graph=false"):
        check_graphable(tiny_settings(override, "cuda_graph=true"), "cpu")


def test_the_refusal_comes_before_anything_is_read_or_written(tmp_path):
    settings = tiny_settings("cuda_graph=true", "data.path=absent.csv", f"out={tmp_path}/run")
    with pytest.raises(UserError, match="needs backend=cuda"):
        train(settings)
    assert not list(tmp_path.iterdir())
