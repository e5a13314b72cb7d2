"""A trained model at work."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from convpgds.config.plan import Plan
from convpgds.errors import UserError, check_choice
from convpgds.evaluation.classification import to_probabilities
from convpgds.features.reading import Reader, Reading
from convpgds.features.source import WORDS_ALONE, Source
from convpgds.features.vectoriser import Choice
from convpgds.fitted.memory import Memory
from convpgds.fitted.phrases import Usage
from convpgds.fitted.seen import Seen
from convpgds.fitted.topics import describe_topics
from convpgds.kernels.interface import Kernels
from convpgds.labels.classifiers import Classifier, HeadClassifier, Probe, Sum
from convpgds.labels.scope import Scope
from convpgds.labels.text_classifier import TextClassifier
from convpgds.networks.assembly import Model
from convpgds.text import Codebook, Corpus
from convpgds.text.document import Labels
from convpgds.themes.records import LEVELS, Theme, shown, subthemes_of
from convpgds.themes.shares import document_themes, theme_rates, to_shares, tokens_by

_BLOCK_CELLS = 5_000_000  # documents times the model's own themes


class Chain(NamedTuple):
    """Another fit of the same plan to the same text, from another start."""

    model: Model
    themes: list[Theme]


@dataclass
class Predictor:
    """The model's running mean, with all that is needed to use it."""

    plan: Plan
    codebook: Codebook
    word_counts: np.ndarray  # [V] in training
    fingerprint: str  # of the corpus and split that it was trained on
    model: Model
    kernels: Kernels
    usage: Usage
    temperature: float = 1.0  # divides the head's logits
    probe: Probe | None = None  # classifies when there is no head
    all_themes: list[Theme] = field(default_factory=list)  # the hidden ones too
    memory: Memory | None = None  # see `remembering`
    seen: list[Seen] | None = None  # by training, and then by each update; None is unknown
    source: Source = WORDS_ALONE  # of the vectors that `model.meaning` and `text_classifier` read
    text_classifier: TextClassifier | None = None  # is added to any head, and displaces the probe
    baseline: TextClassifier | None = None  # learned from the same labels, to score beside it
    scope: Scope | None = None  # of the classes
    cross_validation: dict[str, float] = field(default_factory=dict)  # of those tied to themes
    chains: list[Chain] = field(default_factory=list)  # the further ones, of a model with themes

    def __post_init__(self) -> None:
        if self.model.encoder is not None:
            self.model.encoder.use_kernels(self.kernels)

    @property
    def device(self) -> torch.device:
        return self.model.globals.filters.device

    @property
    def n_filters(self) -> int:
        return self.model.globals.settings.filters

    @cached_property
    def reader(self) -> Reader:
        evaluation, rate = self.plan.evaluation, self.plan.inference.background_rate
        return Reader(self.model, self.kernels, evaluation, rate, self.source)

    @property
    def classifying(self) -> Reader:
        """A probe that reads only words is spared the sentence encoder."""
        by_words = self.model.head is None and self.probe is not None and self.probe.reads_words
        return (
            replace(self.reader, source=WORDS_ALONE)
            if by_words and self.model.meaning and self.text_classifier is None
            else self.reader
        )

    @property
    def classifier(self) -> Classifier | None:
        if self.model.head is None:
            return self.text_classifier or self.probe
        head = HeadClassifier(self.model.head, self.temperature)
        return head if self.text_classifier is None else Sum(head, self.text_classifier)

    @property
    def classifies_by_meaning(self) -> bool:
        return self.text_classifier is not None and bool(self.text_classifier.by_meaning.numel())

    @property
    def can_classify(self) -> bool:
        return self.classifier is not None

    def evaluating(self, **changes: Any) -> Self:
        """The same model under other evaluation settings."""
        evaluation = replace(self.plan.evaluation, **changes)
        return replace(self, plan=replace(self.plan, evaluation=evaluation))

    def encoding_with(self, given: Choice | None) -> Self:
        """The same model, told where its sentence encoder is. `auto` leaves it to the record."""
        source = self.source
        return replace(self, source=Source.reopened(source.provenance, given, source.device))

    def remembering(self, corpus: Corpus) -> Self:
        """The same model, inferring each document's themes only once. It must not move again."""
        if not self.model.globals.settings.themes:
            return self
        return replace(self, memory=Memory(corpus, self.model, self.plan.evaluation))

    def topics(self) -> list[dict[str, Any]]:
        return describe_topics(self.model.globals.filters, self.codebook.words, self.usage)

    @property
    def themes(self) -> list[Theme]:
        """The M themes that outputs show. A hidden one counts as background."""
        return shown(self.all_themes)

    def at_level(self, level: str) -> Self:
        """For `subthemes`, the same model with those as its themes. It is not for saving."""
        check_choice("level", level, LEVELS)
        self.require_themes()
        if level == "themes":
            return self
        if not (subthemes := subthemes_of(self.all_themes)):
            raise UserError(
                "This model has no subthemes. Use level=themes, or fit one with model.subthemes=N."
            )
        return replace(self, all_themes=subthemes)

    def other_chains(self) -> list[Self]:
        """Each further chain in this one's place. They give themes, and are not for saving."""
        return [
            replace(self, model=model, all_themes=themes, memory=None, chains=[])
            for model, themes in self.chains
        ]

    def theme_rates(self) -> tuple[np.ndarray, np.ndarray]:
        return theme_rates(self.themes, self.model.globals)

    def require_themes(self) -> None:
        if not self.themes:
            raise UserError(
                "This model has no themes. Find some with `convpgds explore`, or train with "
                "model.themes=N; in Python, n_themes=N."
            )

    def require_classifier(self) -> Classifier:
        if not self.codebook.classes:
            raise UserError("This model was trained without labels, so it has no classes.")
        if len(self.codebook.classes) == 1:
            raise UserError("This model's training data had only one class, so it cannot classify.")
        if self.classifier is None:
            raise UserError("This model's classifier is fitted when training ends. Resume the run.")
        return self.classifier

    def proportions(self, corpus: Corpus, indices: np.ndarray) -> np.ndarray:
        """[n, K] rows that sum to 1, or NaN where no word is known."""
        return self.reader.gather(corpus, indices, lambda r: r.blanked(r.proportions)).numpy()

    def logits(self, corpus: Corpus, indices: np.ndarray) -> Tensor:
        """[n, classes], calibrated."""
        return self.classifying.gather(corpus, indices, self.require_classifier().logits)

    def probabilities(self, corpus: Corpus, indices: np.ndarray) -> np.ndarray:
        """[n, classes], with NaN for a document that gets no class."""
        return self.classifying.gather(corpus, indices, self.probabilities_of).numpy()

    def probabilities_of(self, reading: Reading) -> Tensor:
        logits = self.require_classifier().logits(reading).double()
        probabilities = to_probabilities(logits, self.codebook.multilabel)
        return probabilities.where(self.classifies(reading)[:, None], torch.nan)

    def classifies(self, reading: Reading) -> Tensor:
        """bool [J] whether a document has a known word, or else a vector that gives it a class."""
        if not self.classifies_by_meaning:
            return reading.readable
        return reading.readable | reading.vectors.any(1).to(self.device)

    def document_themes(self, corpus: Corpus, indices: np.ndarray) -> np.ndarray:
        """[n, M] `shares.document_themes`, for the model's own themes before any edit."""
        memory = self.memory
        if memory is None or not memory.is_of(corpus, self.model, self.plan.evaluation):
            memory = Memory(corpus, self.model, self.plan.evaluation, most=0)

        def infer(corpus: Corpus, rows: np.ndarray) -> Iterator[np.ndarray]:
            readings = self.reader.read_all(corpus, rows)
            return (document_themes(reading).cpu().numpy() for reading in readings)

        tokens = np.zeros((len(indices), self.model.globals.settings.leaves), np.float32)
        for places, own in memory.recall(np.asarray(indices, np.int64), infer):
            tokens[places] = own
        return tokens

    def themes_in_blocks(self, corpus: Corpus, indices: np.ndarray) -> Iterator[np.ndarray]:
        """`document_themes` of any number of documents, in order and in bounded memory."""
        cells = len(indices) * self.model.globals.settings.leaves
        for block in np.array_split(indices, cells // _BLOCK_CELLS + 1):
            yield self.document_themes(corpus, block)

    def theme_tokens(self, corpus: Corpus, indices: np.ndarray) -> np.ndarray:
        """[n, themes] how many of each document's tokens each shown theme should explain."""
        self.require_themes()
        blocks = self.themes_in_blocks(corpus, indices)
        return np.concatenate([tokens_by(self.themes, own, self.model.globals) for own in blocks])

    def theme_shares(self, corpus: Corpus, indices: np.ndarray) -> np.ndarray:
        """[n, M] rows that sum to 1, without the background; or NaN where no theme has a word."""
        return to_shares(self.theme_tokens(corpus, indices))

    def labels(self, probabilities: np.ndarray) -> list[Labels]:
        """Each row's likeliest class; with several labels, those more likely than not.

        A row of NaN gets None.
        """
        classes, several = self.codebook.classes, self.codebook.multilabel
        chosen = (np.flatnonzero(row > 0.5) if several else [row.argmax()] for row in probabilities)
        pairs = zip(chosen, np.isnan(probabilities).any(1), strict=True)
        return [None if blank else tuple(classes[i] for i in own) for own, blank in pairs]
