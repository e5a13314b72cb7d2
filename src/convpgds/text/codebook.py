"""The vocabulary and classes: what a checkpoint needs in order to read new text."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from convpgds.text.boilerplate import Boilerplate
from convpgds.text.tokenizer import UNKNOWN, Tokenizer

_FEW_WORDS = 500
"""With fewer repeated words than this, those seen only once are kept too."""


@dataclass(frozen=True)
class Codebook:
    tokenizer: Tokenizer
    words: list[str]  # UNKNOWN, then by falling frequency and the alphabet; an update adds more
    classes: list[str]  # empty without labels
    multilabel: bool = False
    # What a model of themes does not read: see `Corpus.without_filler`.
    boilerplate: Boilerplate = Boilerplate()  # noqa: RUF009 (it is frozen)
    skips_non_answers: bool = False

    def to_plain(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        tokenizer = Tokenizer(**{"rules": 1, **plain["tokenizer"]})
        known = list(plain["words"]), list(plain["classes"]), plain["multilabel"]
        boilerplate = Boilerplate(tuple(plain.get("boilerplate", {}).get("hashes", ())))
        return cls(tokenizer, *known, boilerplate, plain.get("skips_non_answers", False))

    def word_numbers(self, words: Iterable[str]) -> np.ndarray:
        """int32 [n] each word's place in the vocabulary, or 0 if it has none."""
        numbers = self._word_numbers
        return np.array([numbers.get(word, 0) for word in words], np.int32)

    def class_numbers(self, labels: Iterable[str]) -> np.ndarray:
        """int64 [n] each label's class, or `len(classes)` if it has none."""
        numbers = {name: number for number, name in enumerate(self.classes)}
        return np.array([numbers.get(label, len(numbers)) for label in labels], np.int64)

    @cached_property
    def _word_numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}


def choose_words(
    spellings: Sequence[str], counts: np.ndarray, size: int, min_count: int | None
) -> list[str]:
    """UNKNOWN and the most frequent spellings, at most `size` in all."""
    if min_count is None:
        min_count = 2 if np.count_nonzero(counts > 1) >= _FEW_WORDS else 1
    if len(counts) > size:  # spares sorting the long tail of strings
        min_count = max(min_count, np.partition(counts, -size)[-size])
    frequent = np.flatnonzero(counts >= min_count).tolist()
    ranked = sorted((-int(counts[i]), spellings[i]) for i in frequent)
    return [UNKNOWN, *(word for _, word in ranked if word != UNKNOWN)][:size]


def order_classes(labels: Iterable[str]) -> list[str]:
    """Alphabetical, except that numbers go by value: -1, 2, 10."""
    names = sorted(labels)
    try:
        return sorted(names, key=float)
    except ValueError:
        return names
