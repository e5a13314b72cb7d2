"""What the Lightning modules share: a model and its running mean, scored and saved."""

import math
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from typing import Any

import pytorch_lightning as pl
import torch
from torch import Tensor

from convpgds.analysis.scorecard import Metrics, evaluate
from convpgds.config.plan import Plan
from convpgds.config.schema import to_plain
from convpgds.errors import UserError, check_choice
from convpgds.features.reading import Reading
from convpgds.fitted.checkpoint import Content, check_resumable, provenance_of, to_content
from convpgds.fitted.migrations import migrate
from convpgds.fitted.phrases import Usage
from convpgds.fitted.predictor import Predictor
from convpgds.fitted.seen import Seen
from convpgds.inference.local import LocalSampler, Statistics
from convpgds.inference.summaries import order_free_summaries
from convpgds.kernels import load_kernels
from convpgds.kernels.batch import Batch
from convpgds.kernels.devices import backend_on
from convpgds.kernels.keys import derive
from convpgds.labels.supervision import Supervision
from convpgds.networks.assembly import Model
from convpgds.text import Corpus
from convpgds.text.batches import taught_rows
from convpgds.themes.shares import document_themes, to_shares, tokens_by
from convpgds.training.checking import QUICK_TOKENS, validate
from convpgds.training.distributed import CountExchangingDDP
from convpgds.training.finishing import described, finish
from convpgds.training.stream import Step

GPU_CHECK_INTERVAL = 10


@dataclass
class History:
    """What a run remembers of its checks and draws."""

    best_step: int = 0  # of best.ckpt
    best_loss: float = math.inf  # over the scheduled checks alone
    best_error: float = 0.0  # the standard error of `best_loss`
    stale_checks: int = 0
    movement: float = math.inf  # of the themes' words in the running mean, at its last step
    traces: dict[str, list[float]] = field(default_factory=dict)  # with several chains

    def has_settled(self, tolerance: float | None) -> bool:
        return self.movement < (tolerance or 0)


class Learner(pl.LightningModule):
    """`steps_done` keys every batch and draw, so resuming needs no random state."""

    def __init__(self, plan: Plan, supervision: Supervision, model: Model, key: int) -> None:
        super().__init__()
        self.save_hyperparameters(to_plain(plan))
        self.automatic_optimization = False
        self.plan, self.inference = plan, plan.inference
        self.supervision, corpus = supervision, supervision.sample.corpus
        self.corpus, self.key, self.word_counts = corpus, key, corpus.word_counts(corpus.train)
        self.seen = [Seen.of(corpus, also=taught_rows(corpus, plan.also_learned))]
        self.model, self.average = model, deepcopy(model).requires_grad_(False)
        self.average.globals.forget_prior_counts()  # as in a checkpoint
        self.is_ending = False  # the next check is the last and the best, so it finishes the model
        self.steps_done, self.history, self.mixed = 0, History(), False
        self.terms: dict[str, Tensor] = {}  # the last step's loss terms
        self.statistics: Statistics | None = None
        self.start_thetas: Tensor | None = None  # [J, M] where a new model's documents begin
        self._totals: dict[str, Tensor] = {}  # of each term: 0, or NaN once it was not finite
        self._checked: tuple[Predictor, Metrics] | None = None
        self._finished: Predictor | None = None

    @property
    def sampler(self) -> LocalSampler:
        # When a fit ends, Lightning moves the model from its GPU.
        backend = "auto" if self.plan.backend == "cuda" else self.plan.backend
        kernels = load_kernels(backend_on(backend, self.device), self.device)
        return LocalSampler(kernels, self.model.globals, self.inference.link)

    @property
    def step_key(self) -> int:
        return derive(self.key, self.steps_done)

    @property
    def may_wait(self) -> bool:
        """Looking at a value makes a GPU wait, so there we look only every few steps."""
        return self.device.type == "cpu" or self.steps_done % GPU_CHECK_INTERVAL == 0

    def autocast(self, enabled: bool) -> AbstractContextManager[Any]:
        """Lightning casts a whole step, and only the networks can bear bfloat16."""
        if not self.mixed:
            return nullcontext()
        return torch.autocast(self.device.type, torch.bfloat16, enabled, cache_enabled=True)

    def setup(self, stage: str) -> None:
        trainer = self.trainer
        check_choice("precision", trainer.precision, ("32-true", "bf16-mixed"))
        self.mixed, self._checked, self._finished = trainer.precision != "32-true", None, None
        load_kernels(self.plan.backend, self.device)  # refuses another device's
        if trainer.world_size > 1 and not isinstance(trainer.strategy, CountExchangingDDP):
            raise UserError("Several devices need strategy=CountExchangingDDP(), or trainer=ddp.")
        corpus = getattr(trainer.datamodule, "corpus", self.corpus)  # type: ignore[attr-defined]
        if corpus.fingerprint != self.corpus.fingerprint:
            raise UserError("The data module holds other data than this model was built for.")

    def transfer_batch_to_device(self, batch: Any, device: torch.device, _: int) -> Any:
        return batch.to(device) if isinstance(batch, Step | Batch) else batch

    def configure_optimizers(self) -> Any:
        """Lightning counts an optimiser's steps, so a sampler has one with nothing to move."""
        return torch.optim.SGD([{"params": []}])

    def training_step(self, batch: Any, batch_idx: int = 0) -> None:
        with self.autocast(False):
            self.finish_step(self.take_step(batch))

    def take_step(self, batch: Any) -> Statistics:
        """Move the model, and step the optimiser once."""
        raise NotImplementedError

    @torch.no_grad()
    def finish_step(self, statistics: Statistics) -> None:
        self.statistics, self._checked, self._finished = statistics, None, None
        if self.inference.draw_scales:
            self.model.globals.scale.copy_(len(statistics.cells) / statistics.mass)
        if weight := self.inference.mean_weight_at(self.steps_done):
            pairs = zip(*(m.state_dict().values() for m in (self.average, self.model)), strict=True)
            for mean, current in pairs:
                mean.lerp_(current, weight) if mean.is_floating_point() else mean.copy_(current)
        self.steps_done += 1
        if weight and self.inference.chains > 1 and self.steps_done > self.inference.burn_in:
            for name, value in order_free_summaries(self.model.globals, statistics).items():
                self.history.traces.setdefault(name, []).append(float(value))
        for name, term in self.terms.items():
            self._totals[name] = self._totals.get(name, 0) + 0 * term

    def on_train_batch_end(self, *_: Any) -> None:
        if self.may_wait:
            self._refuse_non_finite(self._totals)
        trainer, step = self.trainer, self.global_step
        interval = trainer.log_every_n_steps  # type: ignore[attr-defined]
        if (
            (interval and step % interval == 0)
            or trainer.should_stop
            or step in (1, trainer.max_steps)
        ):
            assert self.statistics is not None
            values: dict[str, Any] = order_free_summaries(self.model.globals, self.statistics)
            if self.inference.method != "gibbs":
                values["step_size"] = torch.tensor(self.inference.step_size_at(self.steps_done - 1))
            self.log_dict({f"train/{k}": v.float() for k, v in (self.terms | values).items()})

    def checked(self) -> tuple[Predictor, Metrics]:
        """The running mean, calibrated and with a first count of phrases; and its scores."""
        if self._checked is None:
            sums = {name: value.sum() for name, value in self.state_dict().items()}
            self._refuse_non_finite(self._totals | sums)
            parts = self.corpus.codebook, self.word_counts, self.corpus.fingerprint
            model, kernels = self.average.eval(), self.sampler.kernels
            predictor = Predictor(
                self.plan,
                *parts,
                model,
                kernels,
                Usage([], []),
                seen=self.seen,
                source=self.supervision.sample.source,
            )
            with self.autocast(False):
                if self.is_ending:
                    predictor = self._finished = finish(predictor, self.supervision)
                else:
                    predictor = described(predictor, self.supervision.sample, QUICK_TOKENS)
                predictor, metrics = validate(predictor, self.corpus)
            self._refuse_non_finite({k: torch.tensor(v) for k, v in metrics.items()})
            self._checked = predictor, metrics
        return self._checked

    def finished(self) -> Predictor:
        """The running mean as a run leaves it: with its phrases, its themes and its probe."""
        predictor = self.checked()[0]
        if self._finished is None:
            with self.autocast(False):
                self._finished = finish(predictor, self.supervision)
        return self._finished

    def validation_step(self, corpus: Corpus, batch_idx: int = 0) -> None:
        self.log_dict(self.checked()[1], batch_size=1, sync_dist=True)

    def test_step(self, corpus: Corpus, batch_idx: int = 0) -> None:
        with self.autocast(False):
            self.log_dict(evaluate(self.finished(), corpus), batch_size=1, sync_dist=True)

    def predict_step(self, batch: Batch, batch_idx: int = 0) -> dict[str, Tensor]:
        """`rows` [J], `proportions` [J, K], and any `probabilities` [J, classes] and `themes`.

        A document with no known word has NaN in each.
        """
        with self.autocast(False):
            predictor = self.finished()
            if predictor.model.meaning is not None:
                batch = predictor.reader.batch(self.corpus, batch.keys.cpu().numpy())
            reading = Reading(predictor.reader, batch, self.corpus)
            result = {"rows": batch.keys, "proportions": reading.blanked(reading.proportions)}
            if predictor.themes:
                tokens = document_themes(reading)
                tokens = tokens_by(predictor.themes, tokens, predictor.model.globals)
                result["themes"] = to_shares(tokens)
            if predictor.can_classify:
                result["probabilities"] = predictor.probabilities_of(reading).float()
        return result

    def on_save_checkpoint(self, checkpoint: Content) -> None:
        """Add our own format, which shares the tensors, so that every command opens the file."""
        (optimizer,) = checkpoint.get("optimizer_states") or [{"state": None}]
        progress = {
            "step": self.steps_done,
            "state": {k: v for k, v in self.state_dict().items() if not k.startswith("average.")},
            "optimizer": optimizer["state"] or None,
            "supervisor": asdict(self.history),
        }
        checkpoint |= to_content(self._finished or self.checked()[0], progress) | checkpoint

    def on_load_checkpoint(self, checkpoint: Content) -> None:
        """Read our own format, and supply what Lightning's has besides."""
        check_resumable(migrate(checkpoint), self.plan, self.corpus)
        provenance_of(checkpoint).check_same(self.supervision.sample.source.provenance)
        progress, self._checked, self._finished = checkpoint["progress"], None, None
        self.steps_done, self.history = progress["step"], History(**progress["supervisor"])
        average = {f"average.{name}": value for name, value in checkpoint["model"].items()}
        checkpoint["state_dict"] = progress["state"] | average
        if "optimizer_states" not in checkpoint:  # the rates are the present settings'
            state = {"state": progress["optimizer"] or {}}
            checkpoint["optimizer_states"] = [self.configure_optimizers().state_dict() | state]
            checkpoint["lr_schedulers"] = []
        if "loops" not in checkpoint:
            loop = self.trainer.fit_loop.epoch_loop
            loop.manual_optimization.optim_step_progress.total.completed = self.steps_done
            loop.batch_progress.increment_by(self.steps_done)
            loop._batches_that_stepped = self.steps_done

    def _refuse_non_finite(self, values: dict[str, Tensor]) -> None:
        if not values:
            return
        joint = torch.stack([value.float() for value in values.values()]).to(self.device)
        if self._trainer is not None:  # summed over the processes, so that all stop together
            joint = self.trainer.strategy.reduce(joint, reduce_op="sum")
        if broken := [
            k for k, v in zip(values, joint.tolist(), strict=True) if not math.isfinite(v)
        ]:
            hybrid = self.inference.method == "hybrid"
            advice = "a lower optimizer.learning_rate" if hybrid else "less extreme priors"
            raise UserError(
                f"Training stopped by step {self.steps_done}: {', '.join(broken[:4])} became "
                f"non-finite. Checkpoints written so far are intact. Try {advice}."
            )
