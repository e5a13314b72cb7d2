"""The settings of a text model's run. Each default, its check and its explanation stand here.

`ModelSettings`, `InferenceSettings` and `DataSettings` stand beside the code that they steer.
"""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from convpgds.config.schema import Config, extra_keys
from convpgds.errors import UserError, check_choice, check_count, check_positive
from convpgds.inference.settings import InferenceSettings
from convpgds.model.settings import ModelSettings
from convpgds.text.settings import DataSettings


@dataclass(frozen=True)
class LossSettings:
    name: str = "semi_supervised"  # all documents teach the topics, and those with labels the head
    generative_weight: float = 1.0  # of the negative ELBO, for each token
    classification_weight: float = 30.0  # of the cross-entropy, for each document
    self_training: float = 1.0  # weight of a teacher's guesses for unlabelled documents, or 0
    adversarial: float = 0.0  # how far training moves a document's word vectors against its label
    class_weights: str | None = None  # or balanced
    halves: float = 0.0  # weight of predicting the words of half a document from the other's w

    def __post_init__(self) -> None:
        check_choice("loss.name", self.name, ("semi_supervised", "supervised", "unsupervised"))
        check_choice("loss.class_weights", self.class_weights, (None, "balanced"))
        check_positive("loss.classification_weight", self.classification_weight)
        for name in ("generative_weight", "self_training", "adversarial", "halves"):
            check_positive(f"loss.{name}", getattr(self, name), or_zero=True)


@dataclass(frozen=True)
class OptimizerSettings:
    learning_rate: float = 0.003
    embedding_rate: float = 0.01  # of the word vectors
    output_rate: float | None = 0.03  # of the head's last layer; null is learning_rate
    extra: Config = extra_keys()

    def __post_init__(self) -> None:
        check_positive("optimizer.learning_rate", self.learning_rate)
        check_positive("optimizer.embedding_rate", self.embedding_rate, or_zero=True)
        if self.output_rate is not None:
            check_positive("optimizer.output_rate", self.output_rate)


@dataclass(frozen=True)
class EvaluationSettings:
    part: str = "test"  # or validation, while you are choosing settings
    sample: bool = False  # infer w by sampling even where there is an encoder
    burn_in: int = 4  # local sweeps before those that are averaged
    sweeps: int = 8
    perplexity_tokens: int = 400_000  # masked perplexity uses a fixed sample of about this many
    baseline: bool = True  # also fit TF-IDF and a linear SVM on the same labels
    extra: Config = extra_keys()

    def __post_init__(self) -> None:
        check_choice("evaluation.part", self.part, ("test", "validation"))
        for name, least in (("burn_in", 0), ("sweeps", 1), ("perplexity_tokens", 1)):
            check_count(f"evaluation.{name}", getattr(self, name), least)


@dataclass(frozen=True)
class TrainerSettings:
    # Lightning's names. Add any other argument of its Trainer with `+trainer.name=value`.
    accelerator: str = "auto"
    devices: int | str | list[int] = 1
    num_nodes: int = 1
    strategy: str = "auto"
    precision: str = "32-true"  # bf16-mixed runs the encoder and head in bfloat16
    max_steps: int | None = None  # null scales with the corpus
    max_epochs: int | None = None
    max_time: str | dict[str, int] | None = None  # such as 00:00:30:00 for 30 minutes
    val_check_interval: int | None = None  # steps between checks; null is five a run
    log_every_n_steps: int = 10
    enable_progress_bar: bool = True
    extra: Config = extra_keys()

    def __post_init__(self) -> None:
        check_choice("trainer.accelerator", self.accelerator, ("auto", "cpu", "gpu", "cuda"))
        check_choice("trainer.precision", self.precision, ("32-true", "32", "bf16-mixed"))
        counts = "max_steps", "max_epochs", "val_check_interval", "log_every_n_steps"
        for name in (*counts, "min_steps", "min_epochs"):
            if (value := (vars(self) | self.extra).get(name)) not in (None, -1):
                check_count(f"trainer.{name}", value, least=int(name in counts))
        if isinstance(self.max_time, str) and not re.fullmatch(r"(\d+:){3}\d+", self.max_time):
            raise UserError(f"trainer.max_time is {self.max_time}; write it as DD:HH:MM:SS.")
        if names := sorted(self.extra.keys() & {"callbacks", "plugins"}):
            raise UserError(
                f"trainer.{names[0]} takes Python objects, which settings cannot give. "
                "convpgds.lightning.build serves a Trainer of your own."
            )


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """What a `Request` and a `Plan` have in common."""

    out: Path = Path("runs/${now:%Y-%m-%d_%H-%M-%S}")
    seed: int = 0
    resume: Path | None = None  # a checkpoint to continue; its settings become the defaults
    overwrite: bool = False  # replace a run that is already in `out`
    backend: str = "auto"  # cpu, cuda, reference
    cuda_graph: bool = False  # replay the hybrid's step from a CUDA graph; untried on a real GPU
    start: str = "word_clusters"  # or random: where the filters begin
    word_vectors: str | None = "corpus"  # null; a GloVe or word2vec file; hf:NAME on Hugging Face
    tie_themes: bool | None = None  # a theme for each class; null where a few labels gain by it
    sentence_encoder: str | None = None  # a pretrained model's name or folder, to start themes
    patience: int | None = 3  # stop after this many checks without a lower loss; null never
    tolerance: float | None = None  # stop once a step moves less than this share of themes' words
    imports: tuple[str, ...] = ()  # modules that hold your own encoder or head
    optimizer: OptimizerSettings = field(default_factory=OptimizerSettings)
    data: DataSettings = field(default_factory=DataSettings)
    model: ModelSettings = field(default_factory=ModelSettings)
    inference: InferenceSettings = field(default_factory=InferenceSettings)
    loss: LossSettings = field(default_factory=LossSettings)
    encoder: Config = field(default_factory=dict)  # a class, and the arguments that it checks
    head: Config = field(default_factory=dict)  # likewise
    trainer: TrainerSettings = field(default_factory=TrainerSettings)
    evaluation: EvaluationSettings = field(default_factory=EvaluationSettings)
    extra: Config = extra_keys()

    @property
    def files(self) -> list[str]:
        """The inputs that a run reads, which no output may replace."""
        lists = self.data.stop_words
        named = [self.word_vectors, *(lists if isinstance(lists, tuple) else [lists])]
        named.append(self.model.seeds and os.path.expanduser(self.model.seeds))  # noqa: PTH111
        return [name for name in (self.data.path, *named) if name and os.path.exists(name)]  # noqa: PTH110

    @property
    def shows_stages(self) -> bool:
        """Several processes would draw over each other, so they show the steps alone."""
        return self.trainer.enable_progress_bar and self.trainer.strategy != "ddp"

    def __post_init__(self) -> None:
        check_count("seed", self.seed, 0)
        check_choice("start", self.start, ("word_clusters", "random"))
        if self.patience is not None:
            check_count("patience", self.patience)
        if self.tolerance is not None:
            check_positive("tolerance", self.tolerance)
        if self.model.anchor and self.start != "word_clusters":
            raise UserError("model.anchor ties words to their clusters; use start=word_clusters.")
