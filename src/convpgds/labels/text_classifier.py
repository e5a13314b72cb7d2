"""A classifier that reads a document itself: linear in its TF-IDF and in its vector."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from convpgds.errors import UserError
from convpgds.features.reading import LEAST_CELLS_A_TOKEN, Reader, Reading
from convpgds.features.source import WORDS_ALONE, Source
from convpgds.features.tfidf import Matrix, Terms
from convpgds.kernels.batch import Batch
from convpgds.labels.classifiers import Split, no_attention
from convpgds.labels.linear import Linear
from convpgds.text import Corpus
from convpgds.text.batches import in_blocks

_MOST_PAIR_WEIGHTS = 4_000_000  # over all classes, which bounds a checkpoint


def most_pairs(corpus: Corpus) -> int:
    return _MOST_PAIR_WEIGHTS // max(len(corpus.codebook.classes), 1)


def both_views(terms: Matrix, vectors: np.ndarray) -> Matrix:
    """[n, F + d] what a `TextClassifier` reads, from TF-IDF [n, F] and vectors [n, d or 0]."""
    return sparse.hstack([terms, sparse.csr_array(vectors)], format="csr", dtype=np.float32)


@dataclass(frozen=True)
class TextClassifier:
    """The vectors are those of `Source.of_documents`. Its tensors stay on the CPU."""

    terms: Terms
    linear: Linear  # over `both_views`, calibrated; by words alone d is 0

    @property
    def by_term(self) -> Tensor:
        """[classes, F]"""
        return self.linear.weights[:, : len(self.terms.ids)]

    @property
    def by_meaning(self) -> Tensor:
        """[classes, d]"""
        return self.linear.weights[:, len(self.terms.ids) :]

    def logits(self, reading: Reading) -> Tensor:
        vectors = reading.vectors if self.by_meaning.numel() else None
        return self._score(reading.batch.to("cpu"), vectors).to(reading.reader.device)

    def scores(self, corpus: Corpus, rows: np.ndarray, source: Source = WORDS_ALONE) -> Tensor:
        """[n, classes] `logits`, for a caller with no model."""
        parts = [torch.zeros(0, len(self.linear.bias))]
        for block in in_blocks(corpus, rows, LEAST_CELLS_A_TOKEN):
            vectors = None
            if self.by_meaning.numel():
                vectors = torch.from_numpy(source.of_documents(corpus, block))
            parts.append(self._score(corpus.batch(block), vectors))
        return torch.cat(parts)

    def _score(self, batch: Batch, vectors: Tensor | None) -> Tensor:
        terms = self.terms.read(batch)
        used = np.unique(terms.indices)  # which spares a copy of all the weights
        logits = Linear(self.by_term[:, used], self.linear.bias).scores(terms[:, used])
        if vectors is not None:
            logits += (vectors.double() @ self.by_meaning.double().T).float()
        return logits

    def split(self, reading: Reading, contrasts: Tensor) -> Split:
        """A word's share goes to the topics that write the word, as does its part of meaning."""
        batch, contrasts = reading.batch.to("cpu"), contrasts.cpu()
        sentences, documents = batch.sentence_of_position, batch.document_of_sentence
        positions, columns, values = map(torch.from_numpy, self.terms.by_position(batch))
        shares = torch.zeros(batch.n_positions, dtype=torch.double)
        size = 2**22 // contrasts.shape[1]
        for own, terms, value in zip(*(x.split(size) for x in (positions, columns, values))):  # noqa: B905
            weights = (contrasts[documents[sentences[own]]] * self.by_term[:, terms].T).sum(1)
            shares.index_add_(0, own, value * weights)
        meaning = torch.zeros(batch.n_sentences, dtype=torch.double)
        if self.by_meaning.numel():
            meaning = (
                reading.vector_parts * (contrasts @ self.by_meaning.double())[documents]
            ).sum(1)
        shares += (meaning / batch.lengths)[sentences]
        topics = reading.reader.word_shares[reading.batch.words].cpu().double() + 1e-30
        cells = shares[:, None] * topics / topics.sum(1, keepdim=True)
        parts = contrasts @ self.linear.bias.double(), cells, meaning
        bias, cells, meaning = (part.to(reading.reader.device) for part in parts)
        return Split(bias, cells, meaning, no_attention(reading))

    def by_topic(self, reader: Reader) -> Tensor:
        """The mean weight of each topic's words."""
        words = self.terms.ids < self.terms.n_words
        rates = reader.model.globals.filters.sum(1).cpu()[self.terms.ids[words]]
        return ((self.by_term[:, words] * self.terms.weights[words]) @ rates).to(reader.device)

    def state(self) -> dict[str, Any]:
        return {"terms": self.terms._asdict(), "linear": self.linear._asdict()}

    @classmethod
    def from_state(cls, state: dict[str, Any], n_classes: int, vector_size: int) -> Self:
        terms, linear = Terms(**state["terms"]), Linear(**state["linear"])
        shapes = {(n_classes, len(terms.ids) + size) for size in (0, vector_size)}
        if tuple(linear.weights.shape) not in shapes or terms.ids.shape != terms.weights.shape:
            raise UserError("The checkpoint is damaged: its classifier does not fit its model.")
        return cls(terms, linear)
