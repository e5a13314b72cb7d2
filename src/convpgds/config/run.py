"""The settings of a text model's run. Each default, its check and its explanation stand here.

`ModelSettings`, `InferenceSettings` and `DataSettings` stand beside the code that they steer.
"""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from convpgds.config.schema import Config, extra_keys
from convpgds.errors import UserError
from convpgds.inference.settings import InferenceSettings
from convpgds.io.validation import (
    Checked,
    Count,
    Names,
    Place,
    Positive,
    Text,
    Weight,
    Whole,
    checked,
)
from convpgds.model.settings import ModelSettings
from convpgds.text.settings import DataSettings


@dataclass(frozen=True)
class LossSettings(Checked):
    PREFIX = "loss."

    # all documents teach the topics, and those with labels the head
    name: Literal["semi_supervised", "supervised", "unsupervised"] = "semi_supervised"
    generative_weight: Weight = 1.0  # of the negative ELBO, for each token
    classification_weight: Positive = 30.0  # of the cross-entropy, for each document
    self_training: Weight = 1.0  # weight of a teacher's guesses for unlabelled documents, or 0
    adversarial: Weight = 0.0  # how far training moves a document's word vectors against its label
    class_weights: Literal["balanced"] | None = None  # or balanced
    halves: Weight = 0.0  # weight of predicting the words of half a document from the other's w


@dataclass(frozen=True)
class OptimizerSettings(Checked):
    PREFIX = "optimizer."

    learning_rate: Positive = 0.003
    embedding_rate: Weight = 0.01  # of the word vectors
    output_rate: Positive | None = 0.03  # of the head's last layer; null is learning_rate


@dataclass(frozen=True)
class EvaluationSettings(Checked):
    PREFIX = "evaluation."

    part: Literal["test", "validation"] = "test"  # or validation, while you are choosing settings
    sample: bool = False  # infer w by sampling even where there is an encoder
    burn_in: Whole = 4  # local sweeps before those that are averaged
    sweeps: Count = 8
    second_subject: Weight = 1.5  # the tokens that a further theme needs in a document; 0 keeps all
    perplexity_tokens: Count = 400_000  # masked perplexity uses a fixed sample of about this many
    baseline: bool = True  # also fit TF-IDF and a linear SVM on the same labels


@dataclass(frozen=True)
class TrainerSettings(Checked):
    PREFIX = "trainer."

    # Lightning's names. Add any other argument of its Trainer with `+trainer.name=value`.
    accelerator: Literal["auto", "cpu", "gpu", "cuda"] = "auto"
    devices: int | str | list[int] = 1
    num_nodes: Count = 1
    strategy: str = "auto"
    # bf16-mixed runs the encoder and head in bfloat16
    precision: Literal["32-true", "bf16-mixed"] = "32-true"
    max_steps: Count | None = None  # null scales with the corpus
    max_epochs: Count | None = None
    max_time: Text | dict[str, float] | None = None  # such as 00:00:30:00 for 30 minutes
    val_check_interval: Count | None = None  # steps between checks; null is five a run
    log_every_n_steps: Count = 10
    enable_progress_bar: bool = True
    extra: Config = extra_keys()

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("min_steps", "min_epochs"):
            checked(f"trainer.{name}", self.extra.get(name), Whole | None)
        if isinstance(self.max_time, str) and not re.fullmatch(r"(\d+:){3}\d+", self.max_time):
            raise UserError(f"trainer.max_time is {self.max_time}; write it as DD:HH:MM:SS.")
        if names := sorted(self.extra.keys() & {"callbacks", "plugins"}):
            raise UserError(
                f"trainer.{names[0]} takes Python objects, which settings cannot give. "
                "convpgds.lightning.build serves a Trainer of your own."
            )


@dataclass(frozen=True, kw_only=True)
class RunSettings(Checked):
    """What a `Request` and a `Plan` have in common."""

    out: Place = Path("runs/${now:%Y-%m-%d_%H-%M-%S}")
    seed: Whole = 0
    resume: Place | None = None  # a checkpoint to continue; its settings become the defaults
    overwrite: bool = False  # replace a run that is already in `out`
    backend: str = "auto"  # cpu, cuda, reference
    cuda_graph: bool = False  # replay the hybrid's step from a CUDA graph; untried on a real GPU
    # where the filters begin: word_clusters or random
    start: Literal["word_clusters", "random"] = "word_clusters"
    word_vectors: Text | None = "corpus"  # null; a GloVe or word2vec file; hf:NAME on Hugging Face
    tie_themes: bool | None = None  # a theme for each class; null where a few labels gain by it
    text_classifier: bool = True  # add a linear model of words and meaning to the head's logits
    # reads meaning for themes and classes: auto, a Hugging Face model, a folder, or null for none
    sentence_encoder: Text | None = "auto"
    patience: Count | None = 3  # stop after this many checks without a lower loss; null never
    # stop once a step moves less than this share of themes' words
    tolerance: Positive | None = None
    imports: Names = ()  # modules that hold your own encoder or head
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

    def with_rules(self, rules: int) -> Self:
        """A stored run goes on reading text by the rules that it began with."""
        return replace(self, data=replace(self.data, rules=rules))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model.anchor and self.start != "word_clusters":
            raise UserError("model.anchor ties words to their clusters; use start=word_clusters.")
