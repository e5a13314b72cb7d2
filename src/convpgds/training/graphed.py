"""The hybrid, with each step replayed from a CUDA graph."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from convpgds.config.run import RunSettings
from convpgds.errors import UserError
from convpgds.inference.local import Statistics
from convpgds.inference.sgmcmc import Pace
from convpgds.kernels import load_kernels
from convpgds.kernels.cuda import backend as cuda
from convpgds.kernels.cuda import graphs
from convpgds.kernels.cuda.recurrence import LARGEST_STATE
from convpgds.kernels.devices import backend_on
from convpgds.kernels.keys import DeviceKey, derive
from convpgds.kernels.padding import Size, pad, pad_rows, shared_sizes
from convpgds.training.methods import Hybrid
from convpgds.training.stream import Examples, Step


def check_graphable(settings: RunSettings, device: Any = None, world_size: int = 1) -> None:
    """If a graph is asked for, refuse what it cannot serve. The `device` may be unknown as yet."""
    if not settings.cuda_graph:
        return
    kernels: Any = load_kernels(backend_on(settings.backend, device), device) if device else cuda
    targets = [str(part.get("_target_")) for part in (settings.encoder, settings.head)]
    size = settings.encoder.get("context_size", 0)
    obstacles = {
        "it serves inference=hybrid alone": settings.inference.method != "hybrid",
        "the Bernoulli link makes each batch's size random": settings.inference.link != "poisson",
        "it serves one process": world_size > 1 or settings.trainer.strategy == "ddp",
        "an encoder or head of your own may not ignore padding": not all(
            target.startswith("convpgds.") for target in targets
        ),
        f"encoder.context_size can be at most {LARGEST_STATE}": (
            isinstance(size, int) and size > LARGEST_STATE
        ),
        "it needs backend=cuda, on an NVIDIA GPU": kernels is not cuda,
    }
    if cause := next((cause for cause, holds in obstacles.items() if holds), None):
        raise UserError(f"cuda_graph=true cannot run: {cause}. Set cuda_graph=false.")


class GraphedHybrid(Hybrid):
    """Takes `Hybrid`'s steps up to rounding. The host pads a batch and sets the step's numbers."""

    def on_train_start(self) -> None:
        super().on_train_start()
        check_graphable(self.plan, self.device, self.trainer.world_size)
        self.encoder.word_table.sparse = False
        self.graphs = graphs.Graphs(self.device)
        self.device_key = DeviceKey(torch.zeros((), dtype=torch.int64, device=self.device))
        self.generator = torch.Generator(self.device)
        corpus, rows = self.corpus, self.corpus.train
        sentences = corpus.document_offsets[rows + 1] - corpus.document_offsets[rows]
        self.average_document = float(sentences.mean()), float(corpus.token_counts[rows].mean())

    def on_train_end(self) -> None:
        super().on_train_end()
        del self.graphs, self.device_key, self.generator  # the model is about to move

    def transfer_batch_to_device(self, batch: Any, *where: Any) -> Any:
        return batch if isinstance(batch, Step) else super().transfer_batch_to_device(batch, *where)

    @property
    def step_key(self) -> Any:
        return self.device_key

    def take_step(self, step: Step) -> Statistics:
        self.device_key.set(super().step_key)
        pace = Pace.at(self.inference, step.rho, self.steps_done)
        pace = tree_map_only(float, lambda x: torch.full((), x, device=self.device), pace)
        statistics, self.terms = self.graphs.run(self._whole_step, self._padded(step), pace)
        self.optimizers().step()  # type: ignore[union-attr]  # no gradient is left; Lightning counts
        return statistics._replace(cells=statistics.cells[: len(step.random.batch.words)])

    def _whole_step(self, step: Step, pace: Pace) -> tuple[Statistics, dict[str, Tensor]]:
        statistics = self.count(step)
        kernels, state = self.sampler.kernels, self.model.globals
        self.stepper.update_at(kernels, state, statistics, pace, self.step_key)
        return statistics, self.terms

    def _backward_and_count(self, loss: Tensor, count: Callable[[], Statistics]) -> Statistics:
        """The sweeps keep few of the GPU's processors busy, so the gradient step runs meanwhile."""
        adam: Any = self.optimizers(use_pl_optimizer=False)
        with self.graphs.beside(count) as statistics:
            self.manual_backward(loss)
            with adam.capturable(graphs.cuda.is_current_stream_capturing()):
                adam.step()
            adam.zero_grad()
        return statistics

    def _padded(self, step: Step) -> Step:
        """On the device, and without the step's own numbers."""
        batches = [each.batch for each in (step.random, step.labelled) if each]
        sizes = shared_sizes(batches, *self.average_document)
        labelled = step.labelled and self._pad(step.labelled, sizes[1], "labelled")
        return Step(self._pad(step.random, sizes[0]), labelled, 0, 0.0)

    def _pad(self, examples: Examples, size: Size, *name: str) -> Examples:
        batch: Any = pad(examples.batch, size)
        rows = (pad_rows(values, batch.n_documents) for values in examples[1:])
        padded = Examples(batch, *rows).to(self.device)
        if not self.encoder.word_dropout:
            return padded
        self.generator.manual_seed(derive(super().step_key, "dropout", self.global_rank, *name))
        noise = torch.rand(size.positions, generator=self.generator, device=self.device)
        return padded._replace(batch=replace(padded.batch, noise=noise))  # type: ignore[call-arg]

    def _own_generator(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def _seed_dropout(self, *name: str) -> None:
        """The batch brings its noise."""
