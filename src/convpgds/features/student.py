"""A fast stand-in for an encoder: a text's vector as a weighted sum of its words' vectors."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import regex
import torch
from scipy import sparse

from convpgds.features.encoders import unit
from convpgds.text.ragged import offsets_of

MOST_WORDS = 20_000

# Stored students rest on these three.
_CHARACTERS = 1_200
_WORD = regex.compile(r"\w+")
_UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{2}"
)

_ASCII_WORD = re.compile("[a-z0-9_]+")  # `_WORD`, several times as fast
_PENALTY = 1.0


@dataclass(frozen=True, eq=False)
class Student:
    words: list[str]  # [V]
    rarity: np.ndarray  # float32 [V] the words' inverse document frequency
    table: np.ndarray  # int8 [V, size] their vectors,
    scales: np.ndarray  # float32 [V] each in steps of its own
    offset: np.ndarray  # float32 [size]

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """float32 [n, size] unit vectors, and zeros for a text with no word that it knows."""
        bags = _bags(texts, self._numbers, self.rarity)
        return unit((bags @ self._vectors + self.offset) * (np.diff(bags.indptr) > 0)[:, None])

    def state(self) -> dict[str, Any]:
        """Tensors and plain data."""
        arrays = {name: torch.from_numpy(getattr(self, name)) for name in _ARRAYS}
        return {"words": self.words, **arrays}

    @classmethod
    def from_state(cls, state: dict[str, Any], size: int) -> "Student":
        """Raises a ValueError, or what a wrong type raises, unless `state` wrote it."""
        words, arrays = state["words"], [state[name].numpy() for name in _ARRAYS]
        shapes = [(len(words),), (len(words), size), (len(words),), (size,)]
        if (
            not all(isinstance(word, str) for word in words)
            or [array.shape for array in arrays] != shapes
            or [array.dtype for array in arrays] != [*_ARRAYS.values()]
            or not all(np.isfinite(array).all() for array in arrays)
        ):
            raise ValueError("its student's arrays do not fit together")
        return cls(list(words), *arrays)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    @cached_property
    def _vectors(self) -> np.ndarray:
        return self.table * self.scales[:, None]


_ARRAYS = {"rarity": np.float32, "table": np.int8, "scales": np.float32, "offset": np.float32}


def teach(
    texts: Sequence[str],
    encode: Callable[[Sequence[str]], np.ndarray],
    most_words: int = MOST_WORDS,
) -> Student:
    """Ridge regression from the texts' TF-IDF to their vectors.

    It shrinks towards what the encoder makes of each word alone, which serves the rare words.
    """
    from sklearn.linear_model import Ridge

    uses = Counter(word for text in texts for word in set(_words(text)))
    words = sorted(uses, key=lambda word: (-uses[word], word))[:most_words] or ["none"]
    rarity = (
        np.log((len(texts) + 1) / (np.array([uses[word] for word in words]) + 1), dtype="f") + 1
    )
    bags = _bags(texts, {word: number for number, word in enumerate(words)}, rarity)
    vectors, alone = encode(texts), encode(words)
    alone -= alone.mean(0)
    alone = alone @ Ridge(_PENALTY).fit(bags @ alone, vectors).coef_.T
    vectors -= bags @ alone
    rest = Ridge(_PENALTY, solver="sparse_cg", tol=1e-2).fit(bags, vectors)
    table = alone + rest.coef_.T
    scales = (np.abs(table).max(1) / 127).clip(1e-12).astype(np.float32)
    table = np.rint(table / scales[:, None]).astype(np.int8)
    return Student(words, rarity, table, scales, rest.intercept_.astype(np.float32))


def _words(text: str) -> list[str]:
    """Words, and in scripts that have no spaces, pairs of characters too."""
    text = text.lstrip()[:_CHARACTERS].casefold()
    if text.isascii():
        return _ASCII_WORD.findall(text)
    return _WORD.findall(text) + _UNSPACED.findall(text, overlapped=True)


def _bags(texts: Sequence[str], numbers: dict[str, int], rarity: np.ndarray) -> sparse.csr_array:
    """float32 [n, V] TF-IDF, in rows of length 1."""
    found: list[int] = []
    ends = [0]
    for text in texts:
        found += map(numbers.get, _words(text), repeat(-1))
        ends.append(len(found))
    columns = np.array(found, np.int32)
    columns, bounds = columns[columns >= 0], offsets_of(columns >= 0)[ends].astype(np.int32)
    cells = np.ones(len(columns), np.float32), columns, bounds
    bags = sparse.csr_array(cells, (len(texts), len(rarity)))
    bags.sum_duplicates()
    bags.data = (1 + np.log(bags.data)) * rarity[bags.indices]
    bags.data /= np.repeat(np.sqrt(bags.power(2).sum(1)), np.diff(bags.indptr))
    return bags
