"""A trained model at work. Results repeat exactly on a CPU, and to rounding on a GPU."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from convpgds.config.run import RunSettings
from convpgds.errors import UserError
from convpgds.evaluation.classification import to_probabilities
from convpgds.fitted.memory import Memory
from convpgds.fitted.phrases import Usage
from convpgds.fitted.seen import Seen
from convpgds.fitted.topics import describe_topics
from convpgds.inference.held import HeldSampler
from convpgds.inference.themes import word_shares
from convpgds.kernels.batch import Batch, group_sums, offsets_of
from convpgds.kernels.interface import Kernels
from convpgds.labels.linear import Linear
from convpgds.labels.probe import probe_inputs
from convpgds.networks.assembly import Model, mean_weights
from convpgds.text import Codebook, Corpus
from convpgds.text.batches import in_blocks
from convpgds.text.document import Labels
from convpgds.themes.records import Theme, to_shares

LEAST_CELLS_A_TOKEN = 64  # the encoder's layers are wide, however few the filters


class Reading(NamedTuple):
    """What the model makes of a batch, on the model's device.

    For a document that is not `readable` it is only the prior, which no result may show.
    """

    position_weights: Tensor | None  # [N, K] mean of w; None when it was sampled by sentence
    sentence_weights: Tensor  # [T, K] mean of w, summed over each sentence
    proportions: Tensor  # [J, K] pooled w; each row sums to 1, and is flat for an empty document
    logits: Tensor | None  # [J, classes], calibrated; None without a classifier
    sentence_tokens: Tensor  # [T, K] expected tokens that each filter explains
    probed: Tensor  # [J, K] the proportions that a probe reads
    readable: Tensor  # bool [J] as `Corpus.readable`

    def blanked(self, values: Tensor) -> Tensor:
        """`values` [J, ..], with NaN for each document that has no known word."""
        return values.where(self.readable[:, None], torch.nan)


@dataclass
class Predictor:
    """The model's running mean, with all that is needed to use it."""

    settings: RunSettings
    codebook: Codebook
    word_counts: np.ndarray  # [V] in training
    fingerprint: str  # of the corpus and split that it was trained on
    model: Model
    kernels: Kernels
    usage: Usage
    temperature: float = 1.0  # divides the head's logits
    probe: Linear | None = None  # classifies when there is no head
    all_themes: list[Theme] = field(default_factory=list)  # the hidden ones too
    memory: Memory | None = None  # see `remembering`
    probe_reads_words: bool = False  # `word_proportions`, and not those of w
    seen: list[Seen] | None = None  # by training, and then by each update; None is unknown

    def __post_init__(self) -> None:
        if self.model.encoder is not None:
            self.model.encoder.use_kernels(self.kernels)

    @property
    def device(self) -> torch.device:
        return self.model.globals.filters.device

    @property
    def n_filters(self) -> int:
        return self.model.globals.settings.filters

    @property
    def can_classify(self) -> bool:
        return self.model.head is not None or self.probe is not None

    @cached_property
    def sampler(self) -> HeldSampler:
        sweeps = self.settings.evaluation.burn_in, self.settings.evaluation.sweeps
        rate = self.settings.inference.background_rate
        return HeldSampler(self.kernels, self.model.globals, *sweeps, rate)

    @cached_property
    def word_shares(self) -> Tensor:
        return word_shares(self.model.globals)

    @property
    def uses_encoder(self) -> bool:
        return self.model.encoder is not None and not self.settings.evaluation.sample

    def evaluating(self, **changes: Any) -> Self:
        """The same model under other evaluation settings."""
        evaluation = replace(self.settings.evaluation, **changes)
        return replace(self, settings=replace(self.settings, evaluation=evaluation))

    def remembering(self, corpus: Corpus) -> Self:
        """The same model, inferring each document's themes only once. It must not move again."""
        if not self.model.globals.settings.themes:
            return self
        return replace(self, memory=Memory(corpus, self.model, self.settings.evaluation))

    def topics(self) -> list[dict[str, Any]]:
        return describe_topics(self.model.globals.filters, self.codebook.words, self.usage)

    @property
    def themes(self) -> list[Theme]:
        """The M themes that outputs show. A hidden one counts as background."""
        return [theme for theme in self.all_themes if not theme.hidden]

    @property
    def theme_members(self) -> Tensor:
        """[K, M] 1 where a filter belongs to a theme, on the model's device."""
        members = torch.zeros(self.n_filters, len(self.themes))
        for column, theme in enumerate(self.themes):
            members[theme.topics, column] = 1
        return members.to(self.device)

    def require_themes(self) -> None:
        if not self.themes:
            raise UserError(
                "This model has no themes. Find some with `convpgds explore`, or train with "
                "model.themes=N; in Python, n_themes=N."
            )

    def require_classifier(self) -> None:
        if not self.codebook.classes:
            raise UserError("This model was trained without labels, so it has no classes.")
        if len(self.codebook.classes) == 1:
            raise UserError("This model's training data had only one class, so it cannot classify.")
        if not self.can_classify:
            raise UserError("This model's classifier is fitted when training ends. Resume the run.")

    @torch.no_grad()
    def read(self, batch: Batch) -> Reading:
        """`batch` must be on `self.device`."""
        model, weights = self.model, None
        if not batch.n_sentences:
            tokens = sums = weights = torch.zeros(0, self.n_filters, device=self.device)
        elif model.encoder is not None and self.uses_encoder:
            weights = mean_weights(model.encoder(batch, model.globals))
            tokens = sums = group_sums(weights, batch.sentence_of_position, batch.n_sentences)
        else:
            inferred = self.sampler.infer(batch)
            sums, tokens = inferred.mean_sums, inferred.mean_counts
        proportions = _proportions(group_sums(sums, batch.document_of_sentence, batch.n_documents))
        probed = self.word_proportions(batch) if self.probe_reads_words else proportions

        logits = None
        if model.head is not None:
            if weights is None:  # the head has only ever read the encoder's w
                assert model.encoder is not None
                weights = mean_weights(model.encoder(batch, model.globals))
            logits = model.head(batch, weights) / self.temperature
        elif self.probe is not None:
            logits = self.probe.scores(probe_inputs(probed).cpu().numpy()).to(self.device)
        known_so_far = offsets_of(batch.words > 0)[batch.entry_offsets[batch.document_offsets]]
        return Reading(weights, sums, proportions, logits, tokens, probed, known_so_far.diff() > 0)

    def word_proportions(self, batch: Batch) -> Tensor:
        """[J, K] the mean of `word_shares` over each document, with no sampling."""
        starts = batch.entry_offsets[batch.document_offsets[:-1]]
        totals = nn.functional.embedding_bag(batch.words, self.word_shares, starts, mode="sum")
        return _proportions(totals)

    def batches(self, corpus: Corpus, indices: np.ndarray) -> Iterator[Batch]:
        """`indices` in order, on the model's device. `batch.keys` are the documents' indices."""
        for block in in_blocks(corpus, indices, max(self.n_filters, LEAST_CELLS_A_TOKEN)):
            yield corpus.batch(block).to(self.device)

    def read_all(self, corpus: Corpus, indices: np.ndarray) -> Iterator[tuple[Batch, Reading]]:
        for batch in self.batches(corpus, indices):
            yield batch, self.read(batch)

    def summarise(self, corpus: Corpus, indices: np.ndarray) -> tuple[Tensor, Tensor]:
        """Proportions [n, K] and logits [n, classes] on the CPU. No classifier, no logits."""
        proportions = [torch.zeros(0, self.n_filters)]
        logits = [torch.zeros(0, len(self.codebook.classes))]
        for _, reading in self.read_all(corpus, indices):
            proportions.append(reading.proportions.cpu())
            if reading.logits is not None:
                logits.append(reading.logits.cpu())
        return torch.cat(proportions), torch.cat(logits)

    def proportions(self, corpus: Corpus, indices: np.ndarray) -> np.ndarray:
        """[n, K] rows that sum to 1, or NaN where no word is known."""
        return _blanked(self.summarise(corpus, indices)[0], corpus, indices)

    def read_words(self, corpus: Corpus, indices: np.ndarray) -> Tensor:
        """[n, K] `word_proportions` on the CPU."""
        parts = [self.word_proportions(batch).cpu() for batch in self.batches(corpus, indices)]
        return torch.cat([torch.zeros(0, self.n_filters), *parts])

    def logits(self, corpus: Corpus, indices: np.ndarray) -> Tensor:
        """[n, classes] as `summarise` gives them, but with no sampling that they do not need."""
        if self.probe is not None and self.probe_reads_words:
            return self.probe.scores(probe_inputs(self.read_words(corpus, indices)).numpy())
        return self.summarise(corpus, indices)[1]

    def document_themes(self, batch: Batch, reading: Reading) -> Tensor:
        """[J, M] `theme_tokens` of one batch."""
        return _document_tokens(batch, reading) @ self.theme_members

    def theme_tokens(self, corpus: Corpus, indices: np.ndarray) -> np.ndarray:
        """[n, M] how many of each document's tokens each theme is expected to explain."""
        self.require_themes()
        memory, members = self.memory, self.theme_members.cpu().numpy().astype(float)
        if memory is None or not memory.is_of(corpus, self.model, self.settings.evaluation):
            memory = Memory(corpus, self.model, self.settings.evaluation, most=0)
        tokens = np.zeros((len(indices), len(self.themes)), np.float32)
        for places, by_filter in memory.recall(np.asarray(indices), self._filter_tokens):
            tokens[places] = by_filter @ members
        return tokens

    def _filter_tokens(self, corpus: Corpus, indices: np.ndarray) -> Iterator[np.ndarray]:
        for batch, reading in self.read_all(corpus, indices):
            yield _document_tokens(batch, reading).cpu().numpy()

    def theme_shares(self, corpus: Corpus, indices: np.ndarray) -> np.ndarray:
        """[n, M] rows that sum to 1, without the background; or NaN where no theme has a word."""
        return to_shares(self.theme_tokens(corpus, indices))

    def probabilities(self, corpus: Corpus, indices: np.ndarray) -> np.ndarray:
        """[n, classes], with NaN where no word is known."""
        self.require_classifier()
        logits = self.logits(corpus, indices).double()
        return _blanked(to_probabilities(logits, self.codebook.multilabel), corpus, indices)

    def labels(self, probabilities: np.ndarray) -> list[Labels]:
        """Each row's likeliest class; with several labels, those more likely than not.

        A row of NaN gets None.
        """
        classes, several = self.codebook.classes, self.codebook.multilabel
        chosen = (np.flatnonzero(row > 0.5) if several else [row.argmax()] for row in probabilities)
        pairs = zip(chosen, np.isnan(probabilities).any(1), strict=True)
        return [None if blank else tuple(classes[i] for i in own) for own, blank in pairs]


def _blanked(values: Tensor, corpus: Corpus, indices: np.ndarray) -> np.ndarray:
    return np.where(corpus.readable(indices)[:, None], values.numpy(), np.nan)


def _document_tokens(batch: Batch, reading: Reading) -> Tensor:
    """[J, K] the tokens that each filter explains: none, where no word is known."""
    tokens = group_sums(reading.sentence_tokens, batch.document_of_sentence, batch.n_documents)
    return tokens * reading.readable[:, None]


def _proportions(totals: Tensor) -> Tensor:
    totals = totals + 1e-12
    return totals / totals.sum(1, keepdim=True)
