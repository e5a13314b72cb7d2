"""Lightning modules, one for each inference method. They decide what runs when, and no more."""

from collections.abc import Iterator
from copy import deepcopy
from functools import cached_property
from itertools import count
from typing import Any

import pytorch_lightning as pl
import torch
from torch import Tensor

from convpgds.config import Config
from convpgds.inference import gibbs
from convpgds.inference.elbo import Posterior, count_from_draw, elbo
from convpgds.inference.local import LocalSampler, Statistics
from convpgds.inference.settings import InferenceSettings
from convpgds.inference.sgmcmc import GlobalStepper, sample_batch
from convpgds.inference.summaries import order_free_summaries
from convpgds.kernels import load_kernels
from convpgds.kernels.batch import Batch
from convpgds.kernels.keys import derive
from convpgds.networks.assembly import Model, mean_weights
from convpgds.text.batches import in_blocks
from convpgds.training.adversarial import hardest_vectors, recording, replacing
from convpgds.training.distributed import exchange
from convpgds.training.objective import class_weights, classification_losses
from convpgds.training.optimizer import RowSparseAdam, parameter_groups
from convpgds.training.settings import LossSettings, OptimizerSettings
from convpgds.training.stream import Examples, Step, Stream


class Learner(pl.LightningModule):
    """What the methods share: a model, its running mean, and a step count that keys every draw."""

    def __init__(self, config: Config, model: Model, stream: Stream, key: int) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.config, self.stream, self.key = config, stream, key
        self.settings = InferenceSettings(**config["inference"])
        self.model, self.average = model, deepcopy(model).requires_grad_(False)
        self.steps_done = 0
        self.terms: dict[str, Tensor] = {}  # the last step's loss terms, for logs and checks
        self.statistics: Statistics | None = None
        self.optimizer: torch.optim.Optimizer | None = None
        self.optimizer_state: dict[str, Any] | None = None

    @cached_property
    def sampler(self) -> LocalSampler:
        kernels = load_kernels(self.config["backend"], self.device)
        return LocalSampler(kernels, self.model.globals, self.settings.link)

    @property
    def step_key(self) -> int:
        return derive(self.key, self.steps_done)

    def train_dataloader(self) -> Iterator[Any]:
        return self.stream.steps(self.steps_done, self.global_rank)

    def configure_optimizers(self) -> Any:
        return None

    def transfer_batch_to_device(self, batch: Any, device: torch.device, _: int) -> Any:
        return batch.to(device) if isinstance(batch, Step) else batch

    @torch.no_grad()
    def finish_step(self, statistics: Statistics) -> None:
        self.statistics = statistics
        if self.settings.draw_scales:
            self.model.globals.scale.copy_(len(statistics.cells) / statistics.mass)
        if weight := self.settings.mean_weight_at(self.steps_done):
            pairs = zip(*(m.state_dict().values() for m in (self.average, self.model)), strict=True)
            for mean, current in pairs:
                mean.lerp_(current, weight) if mean.is_floating_point() else mean.copy_(current)
        self.steps_done += 1

    def summaries(self) -> dict[str, Tensor]:
        assert self.statistics is not None
        return order_free_summaries(self.model.globals, self.statistics)

    def get_progress(self) -> dict[str, Any]:
        """What resuming needs, besides the running mean."""
        state = {k: v for k, v in self.state_dict().items() if not k.startswith("average.")}
        optimizer = self.optimizer.state_dict()["state"] if self.optimizer else self.optimizer_state
        return {"step": self.steps_done, "state": state, "optimizer": optimizer}

    def set_progress(self, progress: dict[str, Any], average: dict[str, Tensor]) -> None:
        self.load_state_dict(progress["state"] | {f"average.{k}": v for k, v in average.items()})
        self.steps_done, self.optimizer_state = progress["step"], progress["optimizer"]


class Gibbs(Learner):
    """One step is one iteration over the whole corpus."""

    def __init__(self, config: Config, model: Model, stream: Stream, key: int) -> None:
        super().__init__(config, model, stream, key)
        self.chunks: list[gibbs.Chunk] = []

    @cached_property
    def batches(self) -> list[Batch]:
        corpus, n_filters = self.stream.corpus, self.model.globals.settings.filters
        blocks = in_blocks(corpus, self.stream.indices, n_filters)
        return [corpus.batch(block).to(self.device) for block in blocks]

    def train_dataloader(self) -> Iterator[Any]:
        return count()

    def on_train_start(self) -> None:
        self.chunks = [gibbs.Chunk(*(part.to(self.device) for part in c)) for c in self.chunks]

    def training_step(self, *_: Any) -> None:
        state = self.sampler, self.settings, self.batches, self.chunks
        self.finish_step(gibbs.iterate(*state, self.step_key))

    def get_progress(self) -> dict[str, Any]:
        return super().get_progress() | {"chunks": [list(chunk) for chunk in self.chunks]}

    def set_progress(self, progress: dict[str, Any], average: dict[str, Tensor]) -> None:
        super().set_progress(progress, average)
        self.chunks = [gibbs.Chunk(*parts) for parts in progress["chunks"]]


class StochasticGradientMCMC(Learner):
    """Algorithm 1: local sweeps on a mini-batch, then a step of the global variables."""

    def __init__(self, config: Config, model: Model, stream: Stream, key: int) -> None:
        super().__init__(config, model, stream, key)
        self.stepper = GlobalStepper(model.globals, self.settings)

    def training_step(self, step: Step, *_: Any) -> None:
        counted = sample_batch(self.sampler, self.settings, step.random.batch, self.step_key)
        self.update_globals(counted, step.rho)

    def update_globals(self, counted: Statistics, rho: float) -> None:
        joint, state = exchange(counted), self.model.globals
        self.stepper.update(self.sampler.kernels, state, joint, rho, self.steps_done, self.step_key)
        self.finish_step(joint)


class Hybrid(StochasticGradientMCMC):
    """Algorithm 2: a gradient step of the encoder, whose w then starts the sweeps."""

    class_weights: Tensor

    def __init__(self, config: Config, model: Model, stream: Stream, key: int) -> None:
        super().__init__(config, model, stream, key)
        self.loss = LossSettings(**config["loss"])
        weights = class_weights(stream.corpus, self.loss.class_weights)
        self.register_buffer("class_weights", weights, persistent=False)

    def setup(self, stage: str) -> None:
        # Sparse gradients spare a CPU the whole table; a GPU would have to wait for their size.
        assert self.model.encoder is not None
        if (embedding := self.model.encoder.word_table) is not None:
            embedding.sparse = self.trainer.strategy.root_device.type == "cpu"

    def on_train_start(self) -> None:
        assert self.model.encoder is not None
        self.model.encoder.use_kernels(self.sampler.kernels)

    def configure_optimizers(self) -> Any:
        groups = parameter_groups(self.model, OptimizerSettings(**self.config["optimizer"]))
        self.optimizer = RowSparseAdam(groups, fused=True)
        if self.optimizer_state is not None:
            restored = self.optimizer.state_dict() | {"state": self.optimizer_state}
            self.optimizer.load_state_dict(restored)
        return self.optimizer

    def training_step(self, step: Step, *_: Any) -> None:
        key, batch = self.step_key, step.random.batch
        posterior, looked_up = self._encode(batch)
        bound = elbo(self.sampler, self.settings, batch, posterior, key)
        self.terms = {"log_likelihood": bound.log_likelihood}
        self.terms |= dict(zip(("kl_forward", "kl_backward"), bound.kl, strict=False))
        loss = self.loss.generative_weight * bound.loss
        if self.model.head is not None:
            term = self._classification_loss(step.random, posterior, looked_up)
            if step.labelled is not None:
                encoded = self._encode(step.labelled.batch)
                term = term + self._classification_loss(step.labelled, *encoded)
            self.terms["classification_loss"] = term
            loss = loss + self.loss.classification_weight * term
        self.terms = {name: term.detach() for name, term in self.terms.items()}

        optimizer: Any = self.optimizers()
        optimizer.zero_grad()
        self.manual_backward(loss)
        optimizer.step()
        counted = count_from_draw(self.sampler, self.settings, batch, bound.draw, key)
        self.update_globals(counted, step.rho)

    def _encode(self, batch: Batch) -> tuple[Posterior, list[Tensor]]:
        """The posterior, and the word vectors that it came from. A step's passes drop alike."""
        assert self.model.encoder is not None
        _seed(self.device, derive(self.step_key, "dropout", self.global_rank))
        with recording(self.model.encoder.word_table) as looked_up:
            # The encoder reads the running mean of D, as it will when it predicts.
            return self.model.encoder(batch, self.average.globals), looked_up

    def _classification_loss(
        self, examples: Examples, posterior: Posterior, looked_up: list[Tensor]
    ) -> Tensor:
        assert self.model.encoder is not None
        loss, table = self._cross_entropy(examples, posterior), self.model.encoder.word_table
        if not self.loss.adversarial:
            return loss
        vectors = hardest_vectors(examples.batch, looked_up, loss, self.loss.adversarial)
        assert table is not None
        with replacing(table, vectors):
            posterior, _ = self._encode(examples.batch)
        return (loss + self._cross_entropy(examples, posterior)) / 2

    def _cross_entropy(self, examples: Examples, posterior: Posterior) -> Tensor:
        assert self.model.head is not None
        logits = self.model.head(examples.batch, mean_weights(posterior))
        multilabel = self.stream.corpus.codebook.multilabel
        losses = classification_losses(logits, examples.targets, self.class_weights, multilabel)
        return (losses * examples.weights).sum()


def _seed(device: torch.device, key: int) -> None:
    """Unlike `torch.manual_seed`, this spends no millisecond on devices that are not in use."""
    torch.default_generator.manual_seed(key)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(key)


LEARNERS = {"hybrid": Hybrid, "sgmcmc": StochasticGradientMCMC, "gibbs": Gibbs}
