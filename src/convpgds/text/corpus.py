"""Documents as numbers: a store seen through a codebook and a split."""

import hashlib
import json
import warnings
import zlib
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from convpgds.text.boilerplate import find_boilerplate
from convpgds.text.codebook import Codebook, choose_words
from convpgds.text.document import PARTS
from convpgds.text.non_answers import LONGEST_NON_ANSWER, is_non_answer
from convpgds.text.ragged import blocks, gather, offsets_of
from convpgds.text.splits import Split
from convpgds.text.store import Store
from convpgds.text.summary import Account, account_for, summarise
from convpgds.text.vector_column import STORED

if TYPE_CHECKING:
    from pandas import DataFrame

    from convpgds.kernels.batch import Batch

BOILERPLATE_TEXTS, BOILERPLATE_TOKENS = 15_000, 1_000_000  # that are searched for it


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
        self._is_plain = np.zeros(len(store), bool)  # searched for boilerplate, and found without
        self._word_of_spelling = codebook.word_numbers(store.spellings)
        self.label_names = store.strings("label_names")  # by the numbers of `written_labels`
        self._class_of_label = codebook.class_numbers(self.label_names)

    def __len__(self) -> int:
        return len(self._store)

    @cached_property
    def words(self) -> np.ndarray:
        """int32 [N]. Built in memory on first use; `batch` does without it."""
        words = self._word_of_spelling[self._store["tokens"]]
        return words if self._is_read is None else words * self._is_read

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

    def without_filler(self, non_answers: bool = True) -> "Corpus":
        """With the train part's boilerplate, and any `non_answers`, read as unknown words.

        The codebook records both, so new texts are read alike.
        """
        rows = self.distinct(self.train)[0][:BOILERPLATE_TEXTS]
        rows = rows[: np.searchsorted(self.token_counts[rows].cumsum(), BOILERPLATE_TOKENS) + 1]
        boilerplate = find_boilerplate(self.texts[row] for row in rows.tolist())
        return self.skipping_as(
            replace(self.codebook, boilerplate=boilerplate, skips_non_answers=non_answers)
        )

    def skipping_as(self, other: Codebook) -> "Corpus":
        """Without the boilerplate and the non-answers that `other` skips."""
        codebook = replace(
            self.codebook, boilerplate=other.boilerplate, skips_non_answers=other.skips_non_answers
        )
        corpus = Corpus(self._store, codebook, self._split)
        corpus.warnings = self.warnings
        return corpus

    def is_given(self, part: str) -> bool:
        """Whether the data itself names this part, which is otherwise drawn at random."""
        return bool((self._store["parts"] == PARTS.index(part)).any())

    def own_text(self, row: int) -> str:
        """A document's text, with spaces in place of any boilerplate."""
        text = self.texts[row]
        if self._is_plain[row]:
            return text
        own = self.codebook.boilerplate.strip(text)
        self._is_plain[row] = own == text
        return own

    @cached_property
    def non_answers(self) -> np.ndarray:
        """bool [J] the documents that are skipped for saying only that there is nothing to say."""
        found = np.zeros(len(self), bool)
        if self.codebook.skips_non_answers:
            short = np.flatnonzero(self.token_counts <= LONGEST_NON_ANSWER).tolist()
            found[short] = list(map(cache(is_non_answer), map(self.own_text, short)))
        return found

    def distinct(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One document [n] of each text among `indices`, and how many [n] have its tokens.

        Their order is as if random, but set by their content. A labelled copy stands for the
        rest, or else one in the commonest spelling.
        """
        keys = self.content_keys[indices]
        written = [zlib.crc32(self.texts[row].encode()) for row in indices.tolist()]
        _, forms, uses = np.unique(written, return_inverse=True, return_counts=True)
        order = np.lexsort((forms, -uses[forms], ~self.labelled[indices], keys))
        _, first, copies = np.unique(keys[order], return_index=True, return_counts=True)
        return indices[order[first]], copies

    def labels_of(self, row: int) -> tuple[str, ...]:
        """One document's labels as written."""
        first, stop = self._store["label_offsets"][row : row + 2]
        return tuple(
            self.label_names[number] for number in self._store["labels"][first:stop].tolist()
        )

    def words_of(self, row: int) -> np.ndarray:
        """int32 [tokens] one document's words."""
        return self._words_at(np.arange(*self._store.token_offsets[row : row + 2]))

    def word_counts(self, indices: ArrayLike) -> np.ndarray:
        """int64 [V] how often each word occurs in these documents, in bounded memory."""
        counts = np.zeros(len(self.codebook.words), np.int64)
        for block in blocks(self._store.token_offsets, _as_indices(indices)):
            words = self._words_at(gather(self._store.token_offsets, block)[0])
            counts += np.bincount(words, minlength=len(counts))
        return counts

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
        """For each, the first that holds of: empty, non_answer, no_known_words, truncated, ok."""
        rows = _as_indices(indices)
        faults = {
            "empty": self.token_counts[rows] == 0,
            "non_answer": self.non_answers[rows],
            "no_known_words": ~self.readable(rows),
            "truncated": self._store["truncated"][rows],
        }
        return np.select(list(faults.values()), list(faults), "ok").tolist()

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
        words = self._word_of_spelling[self._store["tokens"][places]]
        return words if self._is_read is None else words * self._is_read[places]

    @cached_property
    def _is_read(self) -> np.ndarray | None:
        """bool [N] false for the tokens of boilerplate and non-answers; None if there are none."""
        passages = self.codebook.boilerplate.hashes
        if not passages and not self.non_answers.any():
            return None
        read = np.repeat(~self.non_answers, self.token_counts)
        for row, start in enumerate(self._store.token_offsets[:-1].tolist() if passages else ()):
            if (own := self.own_text(row)) != (text := self.texts[row]):
                kept = [not own[a:b].isspace() for a, b in self.codebook.tokenizer.places(text)]
                read[start : start + len(kept)] &= kept
        return read

    @cached_property
    def content_keys(self) -> np.ndarray:
        """uint64 [J] a hash of the spellings that are read, the same in any order of the rows."""
        from pandas.util import hash_array

        store, keys = self._store, np.zeros(len(self), np.uint64)
        spellings = hash_array(np.array(store.spellings, object))
        for block in blocks(store.token_offsets, np.arange(len(self))):
            places, offsets = gather(store.token_offsets, block)
            if self._is_read is not None:
                read = self._is_read[places]
                places, offsets = places[read], offsets_of(read)[offsets]
            ranks = np.arange(len(places)) - np.repeat(offsets[:-1], np.diff(offsets))
            hashes = hash_array(spellings[store["tokens"][places]] + ranks.astype(np.uint64))
            keys[block] = np.diff(np.r_[np.uint64(0), hashes.cumsum()][offsets])
        return keys


def _as_indices(indices: ArrayLike) -> np.ndarray:
    return np.asarray(indices).astype(np.int64)
