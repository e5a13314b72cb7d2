"""Documents as numbers: a store seen through a codebook and a split."""

import hashlib
import json
import warnings
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from convpgds.text.codebook import Codebook, choose_words
from convpgds.text.ragged import blocks, gather, offsets_of
from convpgds.text.splits import Split
from convpgds.text.store import Store
from convpgds.text.summary import Account, account_for, summarise
from convpgds.text.vector_column import STORED

if TYPE_CHECKING:
    from pandas import DataFrame

    from convpgds.kernels.batch import Batch


class Corpus:
    """J documents, one for each input row, of T sentences and N tokens in all.

    A document may have no sentence. `train` and `validation` hold only documents that have one,
    and in a tiny corpus `validation` and `test` can be empty. Treat every array as read-only.
    """

    def __init__(self, store: Store, codebook: Codebook, split: Split) -> None:
        self.codebook = codebook
        self.train, self.validation, self.test = split.train, split.validation, split.test
        self.labelled = split.labelled & bool(codebook.classes)  # bool [J]
        self.sentence_offsets = store["sentence_offsets"]  # int64 [T + 1]
        self.document_offsets = store["document_offsets"]  # int64 [J + 1]
        self.token_counts = np.diff(store.token_offsets)  # int64 [J]
        self.ids, self.texts = store.strings("ids"), store.strings("texts")
        self.warnings: list[str] = []  # besides those of `account`'s own
        self._store, self._split = store, split
        self._word_of_spelling = codebook.word_numbers(store.spellings)
        self.label_names = store.strings("label_names")  # by the numbers of `written_labels`
        self._class_of_label = codebook.class_numbers(self.label_names)

    def __len__(self) -> int:
        return len(self._store)

    @cached_property
    def words(self) -> np.ndarray:
        """int32 [N]. Built in memory on first use; `batch` does without it."""
        return self._word_of_spelling[self._store["tokens"]]

    @cached_property
    def columns(self) -> "DataFrame":
        """[J, columns] those of `data.keep`, `data.time` and `data.group`, as text or missing."""
        from pandas import DataFrame

        rows = [json.loads(row or "{}") for row in self._store.strings("columns")]
        return DataFrame(rows, index=range(len(self)), dtype="string")

    @cached_property
    def written_labels(self) -> np.ndarray:
        """[J] a number for each row's label, even a withheld one; -1 without exactly one."""
        offsets, numbers = self._store["label_offsets"], np.full(len(self), -1)
        single = np.diff(offsets) == 1
        numbers[single] = self._store["labels"][offsets[:-1][single]]
        return numbers

    @cached_property
    def vector_size(self) -> int:
        """Of the vectors in `data.vectors`, or 0."""
        return int(np.diff(self._store["vectors_offsets"]).max(initial=0)) // STORED.itemsize

    def vectors(self, indices: np.ndarray) -> np.ndarray:
        """float32 [n, vector_size] from `data.vectors`. Only a blank document has zeros."""
        offsets = self._store["vectors_offsets"] // STORED.itemsize
        vectors = np.zeros((len(indices), self.vector_size), np.float32)
        given = offsets[indices + 1] > offsets[indices]
        if given.any():
            table = self._store["vectors"].view(STORED).reshape(-1, self.vector_size)
            vectors[given] = table[offsets[indices[given]] // self.vector_size]
        return vectors

    def with_new_words(self, most: int, min_count: int | None) -> "Corpus":
        """With at most `most` of the train part's unknown words, after those of the vocabulary."""
        counts = self._store.count_spellings(self.train) * (self._word_of_spelling == 0)
        words = choose_words(self._store.spellings, counts, most + 1, min_count or 2)[1:]
        codebook = replace(self.codebook, words=self.codebook.words + words)
        return Corpus(self._store, codebook, self._split)

    def with_classes(self, classes: list[str], warnings: list[str]) -> "Corpus":
        """With classes that seeds have named, and what was amiss with those."""
        corpus = Corpus(self._store, replace(self.codebook, classes=classes), self._split)
        corpus.warnings = list(dict.fromkeys(self.warnings + warnings))
        return corpus

    def word_counts(self, indices: ArrayLike) -> np.ndarray:
        """int64 [V] how often each word occurs in these documents, in bounded memory."""
        counts = self._store.count_spellings(_as_indices(indices))
        size = len(self.codebook.words)
        return np.bincount(self._word_of_spelling, counts, size).astype(np.int64)

    def batch(self, indices: ArrayLike) -> "Batch":
        """These documents, in this order, keyed by their indices."""
        import torch  # here, so that tokenising workers start without it

        from convpgds.kernels.batch import Batch

        documents = _as_indices(indices)
        sentences, document_offsets = gather(self.document_offsets, documents)
        places, sentence_offsets = gather(self.sentence_offsets, sentences)
        arrays = self._words_at(places).astype(np.int64), sentence_offsets, document_offsets
        return Batch.of_text(*map(torch.from_numpy, (*arrays, documents)))

    def targets(self, indices: ArrayLike) -> np.ndarray:
        """int64 [n] classes: -1 if unlabelled, and `len(classes)` for a class the codebook lacks.

        With several labels a document, float32 [n, classes] of 0 and 1 instead. An unlabelled row
        is then all 0, like one known to have no label; `labelled` tells them apart.
        """
        documents = _as_indices(indices)
        rows = np.flatnonzero(self.labelled[documents])
        places, offsets = gather(self._store["label_offsets"], documents[rows])
        rows = np.repeat(rows, np.diff(offsets))
        classes = self._class_of_label[self._store["labels"][places]]
        if self.codebook.multilabel:
            marks = np.zeros((len(documents), len(self.codebook.classes)), np.float32)
            known = classes < marks.shape[1]
            marks[rows[known], classes[known]] = 1
            return marks
        targets = np.where(self.labelled[documents], len(self.codebook.classes), -1)
        targets[rows] = classes
        return targets

    def status(self, indices: ArrayLike) -> list[str]:
        """For each document, the first that holds of: empty, no_known_words, truncated, ok."""
        rows = _as_indices(indices)
        faults = [
            self.token_counts[rows] == 0,
            ~self.readable(rows),
            self._store["truncated"][rows],
        ]
        return np.select(faults, ["empty", "no_known_words", "truncated"], "ok").tolist()

    def readable(self, indices: ArrayLike, ignored: np.ndarray | None = None) -> np.ndarray:
        """bool [n] whether a document has a known word, other than the `ignored` ones [V]."""
        found = []
        for block in blocks(self._store.token_offsets, _as_indices(indices)):
            places, offsets = gather(self._store.token_offsets, block)
            words = self._words_at(places)
            known = words > 0 if ignored is None else (words > 0) & ~ignored[words]
            found.append(np.diff(offsets_of(known)[offsets]) > 0)
        return np.concatenate(found)

    def account(self) -> Account:
        """What was read as counts, and the warnings of `summary`, for storing with a run."""
        return account_for(self._store, self.codebook, self._split, self.warnings)

    def warn(self) -> None:
        """Give the warnings of `summary` as Python's own, to a caller who sees no summary."""
        for warning in self.account().warnings:
            warnings.warn(warning, stacklevel=3)

    def summary(self) -> str:
        """What was read, for printing before training."""
        return summarise(self._store, self.codebook, self._split, self.warnings)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for corpora with the same tokens, labels, codebook and split."""
        codes = [self._store.digest, self.codebook.words, self.codebook.classes]
        digest = hashlib.sha256(json.dumps(codes).encode())
        for array in (self.train, self.validation, self.test, self.labelled):
            digest.update(hashlib.sha256(array.tobytes()).digest())
        return digest.hexdigest()

    def _words_at(self, places: np.ndarray) -> np.ndarray:
        return self._word_of_spelling[self._store["tokens"][places]]


def _as_indices(indices: ArrayLike) -> np.ndarray:
    return np.asarray(indices).astype(np.int64)
