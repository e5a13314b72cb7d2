"""A Lightning module for each inference method. They decide what runs when, and no more."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import torch
from pytorch_lightning.utilities import move_data_to_device
from torch import Tensor
from torch.utils._pytree import tree_map_only

from convpgds.fitted.checkpoint import Content
from convpgds.inference import gibbs
from convpgds.inference.elbo import Posterior, count_from_draw, elbo
from convpgds.inference.local import Statistics
from convpgds.inference.sgmcmc import GlobalStepper, sample_batch
from convpgds.kernels.batch import Batch
from convpgds.kernels.keys import derive
from convpgds.networks.assembly import generator_of, mean_weights, own_generator
from convpgds.networks.halves import OtherHalf, halves
from convpgds.training.adversarial import hardest_vectors, recording, replacing
from convpgds.training.distributed import exchange
from convpgds.training.learner import Learner
from convpgds.training.objective import classification_losses
from convpgds.training.optimizer import RowSparseAdam, parameter_groups
from convpgds.training.stream import Examples, Step, WholeCorpus


class Gibbs(Learner):
    """One step, and one epoch, is an iteration over the whole corpus."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.chunks: list[gibbs.Chunk] = []

    def on_train_start(self) -> None:
        self.chunks = move_data_to_device(self.chunks, self.device)

    def take_step(self, whole: WholeCorpus) -> Statistics:
        self.optimizers().step()  # type: ignore[union-attr]
        thetas = None if self.chunks else self.start_thetas
        if thetas is not None and self.plan.fits_distinct_texts:  # whose keys are places in `rows`
            thetas = thetas[torch.from_numpy(whole.rows)]
        return gibbs.iterate(
            self.sampler, self.inference, whole.batches, self.chunks, self.step_key, thetas
        )

    def on_save_checkpoint(self, checkpoint: Content) -> None:
        super().on_save_checkpoint(checkpoint)
        chunks = self.chunks if "optimizer_states" in checkpoint else []  # not with weights only
        checkpoint["progress"]["chunks"] = [list(chunk) for chunk in chunks]

    def on_load_checkpoint(self, checkpoint: Content) -> None:
        super().on_load_checkpoint(checkpoint)
        self.chunks = [gibbs.Chunk(*parts) for parts in checkpoint["progress"]["chunks"]]


class StochasticGradientMCMC(Learner):
    """Algorithm 1: local sweeps on a mini-batch, then a step of the global variables."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.stepper = GlobalStepper(self.model.globals, self.inference)

    def take_step(self, step: Step) -> Statistics:
        joint, state = exchange(self.count(step)), self.model.globals
        self.optimizers().step()  # type: ignore[union-attr]
        kernels = self.sampler.kernels
        self.stepper.update(kernels, state, joint, step.rho, self.steps_done, self.step_key)
        return joint

    def count(self, step: Step) -> Statistics:
        return sample_batch(self.sampler, self.inference, step.random.batch, self.step_key)


class Hybrid(StochasticGradientMCMC):
    """Algorithm 2: a gradient step of the encoder, whose w then starts the sweeps."""

    class_weights: Tensor

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        weights = torch.ones(len(self.corpus.codebook.classes))
        self.register_buffer("class_weights", weights, persistent=False)

    @property
    def encoder(self) -> Any:
        return self.model.encoder

    def setup(self, stage: str) -> None:
        super().setup(stage)
        self.encoder.use_kernels(self.sampler.kernels)
        # Sparse gradients spare a CPU the whole table; a GPU would have to wait for their size.
        if self.encoder.word_table is not None:
            self.encoder.word_table.sparse = self.device.type == "cpu"

    def configure_optimizers(self) -> Any:
        return RowSparseAdam(parameter_groups(self.model, self.plan.optimizer), fused=True)

    def count(self, step: Step) -> Statistics:
        """Leaves the gradients for the optimiser."""
        key, batch, weights = self.step_key, step.random.batch, self.plan.loss
        with self._own_generator():
            posterior, looked_up = self._encode(batch)
            bound = elbo(self.sampler, self.inference, batch, posterior, key)
            terms = {"log_likelihood": bound.log_likelihood}
            terms |= dict(zip(("kl_forward", "kl_backward"), bound.kl, strict=False))
            terms |= {} if bound.theta_kl is None else {"kl_theta": bound.theta_kl}
            loss = weights.generative_weight * bound.loss
            if self.model.other_half is not None:
                terms["halves_loss"] = self._halves_loss(self.model.other_half, halves(batch))
                loss = loss + weights.halves * terms["halves_loss"]
            if self.model.head is not None:
                term = self._classification_loss(step.random, posterior, looked_up)
                if step.labelled is not None:
                    encoded = self._encode(step.labelled.batch, "labelled")
                    term = term + self._classification_loss(step.labelled, *encoded, "labelled")
                terms["classification_loss"] = term
                loss = loss + weights.classification_weight * term
        self.terms = {name: term.detach() for name, term in terms.items()}
        counting = partial(count_from_draw, self.sampler, self.inference, batch, bound.draw, key)
        return self._backward_and_count(loss, counting)

    def _backward_and_count(self, loss: Tensor, count: Callable[[], Statistics]) -> Statistics:
        self.optimizers().zero_grad()  # type: ignore[union-attr]
        self.manual_backward(loss)
        return count()

    def _own_generator(self) -> AbstractContextManager[Any]:
        return own_generator(self.device)

    def _seed_dropout(self, *name: str) -> None:
        key = derive(self.step_key, "dropout", self.global_rank, *name)
        generator_of(self.device).manual_seed(key)

    def _encode(self, batch: Batch, *name: str) -> tuple[Posterior, list[Tensor]]:
        """The posterior, and the word vectors that it came from. Passes of one name drop alike."""
        self._seed_dropout(*name)
        with recording(self.encoder.word_table) as looked_up:
            # The encoder reads the running mean of D, as it will when it predicts.
            return self._run(self.encoder, batch, self.average.globals), looked_up

    def _halves_loss(self, other_half: OtherHalf, halved: Batch) -> Tensor:
        """A pass of its own, or the GRU would tell one half of the other."""
        vectors = self.encoder.word_table.weight.detach()[halved.words]
        return other_half(halved, mean_weights(self._encode(halved)[0]), vectors)

    def _classification_loss(
        self, examples: Examples, posterior: Posterior, looked_up: list[Tensor], *name: str
    ) -> Tensor:
        loss, radius = self._cross_entropy(examples, posterior), self.plan.loss.adversarial
        if not radius:
            return loss
        vectors = hardest_vectors(examples.batch, looked_up, loss, radius)
        with replacing(self.encoder.word_table, vectors):
            posterior, _ = self._encode(examples.batch, *name)
        return (loss + self._cross_entropy(examples, posterior)) / 2

    def _cross_entropy(self, examples: Examples, posterior: Posterior) -> Tensor:
        logits = self._run(self.model.head, examples.batch, mean_weights(posterior))
        multilabel = self.corpus.codebook.multilabel
        losses = classification_losses(logits, examples.targets, self.class_weights, multilabel)
        return (losses * examples.weights).sum()

    def _run(self, network: Any, *inputs: Any) -> Any:
        with self.autocast(True):
            outputs = network(*inputs)
        torch.clear_autocast_cache()  # so that the passes' gradients add up in float32
        return tree_map_only(Tensor, Tensor.float, outputs) if self.mixed else outputs


METHODS = {"hybrid": Hybrid, "sgmcmc": StochasticGradientMCMC, "gibbs": Gibbs}
