"""The vectors of a corpus's documents, and the evidence that they give of its themes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import torch

from convpgds.errors import UserError, printable
from convpgds.features.encoders import unit
from convpgds.features.pieces import piece_numbers
from convpgds.features.provenance import Provenance
from convpgds.features.vector_cache import local_processes
from convpgds.features.vectoriser import Choice, Vectoriser, make_vectoriser
from convpgds.kernels.batch import Batch
from convpgds.networks.meaning import Meaning
from convpgds.text import Corpus
from convpgds.text.ragged import blocks, gather

_BLOCK = 4_096  # documents
_ADDRESSEES = re.compile(r"""[\s."'“]*(?:(?:RT )?@\w+[\s,:]*)+""")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


@dataclass(frozen=True, eq=False)
class Source:
    """Where a model gets its vectors. An encoder is opened only when one is asked for."""

    provenance: Provenance
    given: Choice | None = None  # the user's object, or the encoder's new place
    device: str = "cpu"

    @classmethod
    def of_encoder(cls, choice: Choice, corpus: Corpus, in_pieces: bool, device: str) -> Self:
        """For a new model of this corpus."""
        runs = blocks(corpus.document_offsets, np.arange(len(corpus)))
        texts = [text for rows in runs for text in piece_texts(corpus, rows, in_pieces)]
        vectoriser = make_vectoriser(choice, texts, device)
        provenance = replace(Provenance.of(vectoriser), in_pieces=in_pieces)
        source = cls(provenance, choice if provenance.source == "object" else None, device)
        vars(source)["vectoriser"] = vectoriser  # with all that it has read
        return source

    @classmethod
    def reopened(cls, provenance: Provenance, given: Choice | None, device: str) -> Self:
        """For a stored model, where `given` is `auto` unless the user says where its encoder is."""
        if isinstance(given, str) and given == "auto":
            return cls(provenance, None, device)
        if given is None and provenance.probe is not None:
            raise UserError(
                f"This model learned with {provenance}, and cannot do without it. For words alone, "
                "train again with sentence_encoder=null."
            )
        source = cls(provenance, given, device)
        if given is not None:
            source.vectoriser  # noqa: B018 (it refuses another encoder)
        return source

    def by_student(self) -> Self:
        """The same, but the student reads the encoder's share of the texts too."""
        if self.provenance.student is None:
            raise UserError(
                "student=true needs a model that was trained on more text than its sentence "
                "encoder reads, and this one has no student. Leave it out."
            )
        return replace(self, provenance=replace(self.provenance, cutoff=0))

    @cached_property
    def vectoriser(self) -> Vectoriser:
        return self.provenance.reopen(self.given, self.device)

    def of_pieces(self, corpus: Corpus, rows: np.ndarray, cut: bool) -> np.ndarray:
        """float32 [n, d] a unit vector, or zeros, for each piece that `cut_pieces` gives."""
        if self.provenance.source != "column":
            return self.vectoriser.encode(piece_texts(corpus, rows, cut))
        name, size = printable(self.provenance.name), self.provenance.size
        if corpus.vector_size not in (0, size):
            raise UserError(
                f"These vectors have {corpus.vector_size} numbers, and the model learned from "
                f"{size}. Give vectors by the encoder that made the column {name}."
            )
        owners = rows[_owners(corpus, rows, cut)]
        if len(owners) and not corpus.vector_size:
            raise UserError(
                f"This model learned from the vectors in the column {name}, and these texts have "
                "none. Give a command a file that has them, with data.vectors=COLUMN."
            )
        vectors = corpus.vectors(owners).reshape(len(owners), size)
        return unit(vectors * ~corpus.non_answers[owners, None])

    def of_documents(self, corpus: Corpus, rows: np.ndarray) -> np.ndarray:
        """float32 [J, d] the direction of each document's pieces together."""
        vectors = np.zeros((len(rows), self.provenance.size), np.float32)
        for owners, own in self._in_blocks(corpus, rows):
            np.add.at(vectors, owners, own)
        return unit(vectors)

    def of_sentences(self, corpus: Corpus, rows: np.ndarray) -> np.ndarray:
        """[T, d] parts of `of_documents`, which add up to it in each document.

        A document's vector is written as a positive sum of its sentences' own, so one that the
        encoder did not heed gets little. A column has no such vectors, and is divided by length.
        """
        parts = [np.zeros((0, self.provenance.size))]
        for row, whole in zip(rows.tolist(), self.of_documents(corpus, rows), strict=True):
            first, stop = corpus.document_offsets[row : row + 2]
            lengths = np.diff(corpus.sentence_offsets[first : stop + 1])
            own = np.zeros((len(lengths), len(whole)))
            if len(lengths) > 1 and self.provenance.source != "column":
                own[:] = self.vectoriser.encode(_cut(corpus, row, np.arange(1, len(lengths))))
            parts.append(_divide(whole.astype(float), own, lengths))
        return np.concatenate(parts)

    def evidence(self, meaning: Meaning, corpus: Corpus, rows: np.ndarray) -> np.ndarray:
        """float32 [J, M] the pseudo-counts of each document's pieces, summed."""
        counts = np.zeros((len(rows), len(meaning.bias)), np.float32)
        for owners, vectors in self._in_blocks(corpus, rows):
            np.add.at(counts, owners, meaning.pseudo_counts(vectors).astype(np.float32))
        return counts

    def _in_blocks(
        self, corpus: Corpus, rows: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The places [n] in `rows` of some pieces' documents, and the pieces' vectors [n, d]."""
        cut = self.provenance.in_pieces
        for start in range(0, len(rows), _BLOCK):
            block = rows[start : start + _BLOCK]
            yield start + _owners(corpus, block, cut), self.of_pieces(corpus, block, cut)


WORDS_ALONE = Source(Provenance("none"))


def informed_batch(
    source: Source, meaning: Meaning | None, corpus: Corpus, rows: np.ndarray
) -> Batch:
    """`corpus.batch`, with the evidence of the documents' vectors if the model has `meaning`."""
    batch = corpus.batch(rows)
    if meaning is None:
        return batch
    return replace(
        batch, evidence=torch.from_numpy(source.evidence(meaning, corpus, batch.keys.numpy()))
    )


def piece_texts(corpus: Corpus, rows: np.ndarray, cut: bool) -> list[str]:
    """The text that an encoder is given for the pieces of `cut_pieces`."""
    numbers, bounds = piece_numbers(corpus, rows, cut), gather(corpus.document_offsets, rows)[1]
    texts = []
    for row, (first, stop) in zip(rows.tolist(), pairwise(bounds.tolist()), strict=True):
        if first == stop:
            continue
        if not cut or numbers[first] == numbers[stop - 1]:
            texts.append("" if corpus.non_answers[row] else corpus.own_text(row))
        else:
            texts += _cut(corpus, row, np.flatnonzero(np.diff(numbers[first:stop])) + 1)
    return list(map(_message, texts))


def _message(text: str) -> str:
    """Without the @names that open it, by which an encoder would group a post before its subject.

    Emoji alone are nothing: to the English encoder they are all one unknown word.
    """
    if addressees := _ADDRESSEES.match(text):
        text = text[addressees.end() :]
    return text if _LETTER_OR_DIGIT.search(text) else ""


def _cut(corpus: Corpus, row: int, openers: np.ndarray) -> list[str]:
    """A document's text, cut before each of the sentences numbered `openers`."""
    text, sentences = corpus.own_text(row), corpus.codebook.tokenizer.outlines(corpus.texts[row])
    starts = [0, *(sentences[opener][0].start for opener in openers), len(text)]
    return [text[start:end] for start, end in pairwise(starts)]


def _divide(whole: np.ndarray, own: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """[T, d] that add up to `whole` [d], from its sentences' `own` vectors [T, d] and lengths."""
    from scipy.optimize import nnls

    amounts = np.zeros(len(own))
    if own.any():
        distinct, copies, n = np.unique(own, axis=0, return_inverse=True, return_counts=True)
        amounts = (nnls(distinct.T, whole, maxiter=100 * len(distinct))[0] / n)[copies]
    shares = amounts if amounts.any() else lengths
    return amounts[:, None] * own + np.outer(shares / (shares.sum() or 1), whole - amounts @ own)


def encoding_device(*asked: str) -> str:
    """A GPU serves an encoder even without PyCUDA, unless a setting in `asked` says `cpu`."""
    if "cpu" in asked or not torch.cuda.is_available():
        return "cpu"
    rank = local_processes()[0] % torch.cuda.device_count()  # before Lightning has given it a GPU
    return f"cuda:{rank}" if rank else "cuda"


def _owners(corpus: Corpus, rows: np.ndarray, cut: bool) -> np.ndarray:
    """[n] the place in `rows` of each piece's document."""
    owners = np.arange(len(rows)).repeat(
        corpus.document_offsets[rows + 1] - corpus.document_offsets[rows]
    )
    return owners[np.diff(piece_numbers(corpus, rows, cut), prepend=-1) > 0]
