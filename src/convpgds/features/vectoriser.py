"""Texts to unit vectors, within a budget: an encoder reads a sample, and its student the rest."""

import hashlib
from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
from tqdm import tqdm

from convpgds.errors import UserError
from convpgds.features.encoders import ENGLISH, MULTILINGUAL, Encoder, Pretrained, encode_with, unit
from convpgds.features.language import is_english
from convpgds.features.model_files import is_hub_name
from convpgds.features.student import MOST_WORDS, Student, teach

Choice = str | PathLike[str] | Encoder

BUDGET = 1_500_000  # tokens
EVERY_TEXT = 2**63  # above every hash
PROBES = (
    "My parcel arrived late, and the box was torn.",
    "Die Mieten steigen schneller als die Löhne.",
)

_BLOCK = 2_048
_MOST_KEPT = 4_096  # texts of the last call
_LANGUAGE_SAMPLE = 1_000
_MEMORY_BYTES = 2**28


@dataclass(frozen=True, eq=False)
class Vectoriser:
    """Who reads a text depends on its hash alone, so its vector in training is its vector later."""

    encoder: Encoder
    student: Student | None = None
    cutoff: int = EVERY_TEXT  # the encoder reads the texts whose hash is below it
    _memory: dict[int, np.ndarray] = field(default_factory=dict, init=False, repr=False)
    _last: dict[tuple[str, ...], np.ndarray] = field(default_factory=dict, init=False, repr=False)

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_memory": {}, "_last": {}}  # a saved model holds no single text

    @cached_property
    def probe(self) -> np.ndarray:
        """[2, size] the vectors of `PROBES`, by which an encoder is known again."""
        return encode_with(self.encoder, list(PROBES))

    @property
    def size(self) -> int:
        return self.probe.shape[1]

    def is_read(self, texts: Sequence[str]) -> np.ndarray:
        """bool [n] whether the encoder itself reads each text."""
        return hashes_of(texts) < self.cutoff

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """float32 [n, size] unit vectors. A blank text, or one that tells nothing, has zeros."""
        if (batch := tuple(texts)) in self._last:  # asked for its themes, and then for its class
            return self._last[batch].copy()
        vectors = np.empty((len(texts), self.size), np.float32)
        for rows, block in self.blocks(texts):
            vectors[rows] = block
        if len(batch) <= _MOST_KEPT:
            self._last.clear()
            self._last[batch] = vectors.copy()
        return vectors

    def blocks(self, texts: Sequence[str]) -> Iterator[tuple[slice, np.ndarray]]:
        """`encode` in bounded memory: runs of rows, and their vectors."""
        with tqdm(
            desc="Encoding", total=len(texts), unit=" texts", disable=None, leave=False, delay=1
        ) as bar:
            for start in range(0, len(texts), _BLOCK):
                rows = slice(start, min(start + _BLOCK, len(texts)))
                yield rows, self._encode_block(list(texts[rows]))
                bar.update(rows.stop - start)

    def _encode_block(self, texts: list[str]) -> np.ndarray:
        hashes, vectors = hashes_of(texts), np.zeros((len(texts), self.size), np.float32)
        if self.student and len(rows := np.flatnonzero(hashes >= self.cutoff)):
            vectors[rows] = self.student.encode([texts[row] for row in rows])
        if read := [row for row in np.flatnonzero(hashes < self.cutoff) if texts[row].strip()]:
            vectors[read] = self._read(hashes[read].tolist(), [texts[row] for row in read])
        return vectors

    def _read(self, hashes: list[int], texts: list[str]) -> np.ndarray:
        """By the encoder, once for each distinct text, however often a fit asks."""
        unseen = sorted(
            {pair for pair in zip(hashes, texts, strict=True) if pair[0] not in self._memory}
        )
        new = {}
        if unseen:
            vectors = encode_with(self.encoder, [text for _, text in unseen]).astype(np.float16)
            if vectors.shape[1] != self.size:
                raise UserError(
                    f"The sentence encoder gave {self.size} numbers, then {vectors.shape[1]}."
                )
            new = {key: vector for (key, _), vector in zip(unseen, vectors, strict=True)}
        if len(self._memory) * self.size * 2 < _MEMORY_BYTES:
            self._memory.update(new)
        known = ChainMap(new, self._memory)
        return unit(np.array([known[key] for key in hashes], np.float32))


def make_vectoriser(
    choice: Choice, texts: Sequence[str], device: str = "cpu", budget: int = BUDGET
) -> Vectoriser:
    """For a collection, whose order and copies change nothing. It raises `Unavailable` if offline.

    `choice` is `auto`, a name on the hub, a folder or an encoder. Within the budget nothing is
    encoded yet.
    """
    hashes, rows = np.unique(hashes_of(texts), return_index=True)
    if isinstance(choice, str) and choice == "auto":
        english = is_english(texts[row] for row in rows[:_LANGUAGE_SAMPLE])
        choice = Pretrained.from_hub(ENGLISH if english else MULTILINGUAL, device=device)
    whole = Vectoriser(open_encoder(choice, device))
    spent = np.cumsum([tokens_in(texts[row]) for row in rows])
    if len(spent) < 2 or spent[-1] <= budget:
        return whole
    n_words = min(MOST_WORDS, budget // 50 + 1)  # the student's, which the encoder reads too
    n_read = max(1, int(np.searchsorted(spent, budget - n_words * tokens_in("average"), "right")))
    student = teach([texts[row] for row in rows[:n_read]], whole.encode, n_words)
    shared = replace(whole, student=student, cutoff=int(hashes[n_read]))
    shared._memory.update(whole._memory)
    return shared


def open_encoder(choice: Choice, device: str = "cpu") -> Encoder:
    """The encoder that a user named or gave."""
    if isinstance(choice, str | PathLike):
        name = str(choice).removeprefix("hf:")
        if name and (folder := Path(name).expanduser()).exists():
            return Pretrained.from_folder(folder, device)
        if not isinstance(choice, str) or not is_hub_name(name):
            raise UserError(
                f"sentence_encoder is {name!r}, which is neither a folder nor a model's name."
            )
        return Pretrained.from_hub(name, device=device)
    if not callable(getattr(choice, "encode", None)) or isinstance(choice, type):
        raise UserError(
            f"sentence_encoder is {choice!r}; give auto, a model's name or folder, an object with "
            "encode(texts), or null."
        )
    return choice


def hashes_of(texts: Sequence[str]) -> np.ndarray:
    """uint64 [n] below `EVERY_TEXT`. The lowest are a fair sample, whatever the order of rows."""
    digests = (
        hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest() for text in texts
    )
    return np.frombuffer(b"".join(digests), "<u8") >> 1


def tokens_in(text: str) -> int:
    """About how many an encoder reads. It needs no tokeniser, so it holds for any encoder."""
    return min(len(text[:1024].encode(errors="replace")) // 4 + 3, 256)
