"""Tokenised documents as flat arrays, built in a stream.

Tokens are numbered by spelling, in order of first appearance. The store therefore knows no seed,
split or vocabulary, and one pass over the text serves them all.
"""

import hashlib
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, pairwise
from typing import IO

import numpy as np

from convpgds.errors import UserError
from convpgds.io.storage import tidy_on_termination
from convpgds.text.document import PART_NAMES, PARTS, Document
from convpgds.text.ragged import Strings, blocks, gather
from convpgds.text.tokenizer import Tokenizer
from convpgds.text.workers import Tokenised, in_chunks, numbering, tokenised_chunks

MAX_CLASSES = 1_000
UNASSIGNED = -1

_CHUNK_CHARACTERS = 1_000_000

_STRINGS = ("ids", "texts", "spellings", "label_names", "columns")  # columns: JSON, or nothing
_UNSEEN = ("ids", "texts", "columns", "vectors")  # by the digest
ARRAYS = {
    "tokens": "<i4",  # [N] places in `spellings`
    "sentence_offsets": "<i8",  # [T + 1] each sentence's tokens
    "document_offsets": "<i8",  # [J + 1] each document's sentences
    "labels": "<i4",  # places in `label_names`
    "label_offsets": "<i8",  # [J + 1] each document's labels
    "labelled": "?",  # [J]
    "parts": "i1",  # [J] places in PARTS, or UNASSIGNED
    "truncated": "?",  # [J]
    "vectors": "u1",  # each document's `vector`, if any
    "vectors_offsets": "<i8",  # [J + 1]
    **dict.fromkeys(_STRINGS, "u1"),
    **{f"{name}_offsets": "<i8" for name in _STRINGS},
}


@dataclass(frozen=True, eq=False)
class Store:
    arrays: Mapping[str, np.ndarray]  # as ARRAYS lists them
    digest: str  # of everything that training sees
    dropped: Mapping[str, int] = field(default_factory=dict)  # what the reader left out, by kind
    warnings: Sequence[str] = ()  # the reader's

    def __len__(self) -> int:
        return len(self["labelled"])

    def __getitem__(self, name: str) -> np.ndarray:
        return self.arrays[name]

    def strings(self, name: str) -> Strings:
        return Strings(self[name], self[f"{name}_offsets"])

    @cached_property
    def spellings(self) -> list[str]:
        utf8, offsets = self["spellings"].tobytes(), self["spellings_offsets"].tolist()
        return [utf8[start:end].decode() for start, end in pairwise(offsets)]

    @cached_property
    def token_offsets(self) -> np.ndarray:
        """[J + 1] each document's tokens."""
        return self["sentence_offsets"][self["document_offsets"]]

    @cached_property
    def originals(self) -> np.ndarray:
        """[J] the first document with the same tokens. An empty one is a copy of nothing."""
        tokens, bounds = self["tokens"], pairwise(self.token_offsets.tolist())
        hashes = (hashlib.blake2b(tokens[a:b].data, digest_size=8).digest() for a, b in bounds)
        keys = np.fromiter(map(int.from_bytes, hashes), np.uint64, len(self))
        _, first, text = np.unique(keys, return_index=True, return_inverse=True)
        return np.where(np.diff(self.token_offsets) > 0, first[text], np.arange(len(self)))

    def count_spellings(self, documents: np.ndarray) -> np.ndarray:
        """How often each spelling occurs in `documents`."""
        counts = np.zeros(len(self.spellings), np.int64)
        for block in blocks(self.token_offsets, documents):
            places, _ = gather(self.token_offsets, block)
            counts += np.bincount(self["tokens"][places], minlength=len(counts))
        return counts

    def count_labels(self, documents: np.ndarray) -> dict[str, int]:
        """How many of `documents` have each label that any of them has."""
        counts = np.bincount(self["labels"][gather(self["label_offsets"], documents)[0]])
        names = self.strings("label_names")
        return {names[label]: int(counts[label]) for label in np.flatnonzero(counts)}


def store_in_memory(
    documents: Iterable[Document], tokenizer: Tokenizer, workers: int | None
) -> Store:
    files = {name: io.BytesIO() for name in ARRAYS}
    digest = write_arrays(files, documents, tokenizer, workers)
    return Store({n: np.frombuffer(files[n].getbuffer(), ARRAYS[n]) for n in ARRAYS}, digest)


def write_arrays(
    files: Mapping[str, IO[bytes]],
    documents: Iterable[Document],
    tokenizer: Tokenizer,
    workers: int | None,
) -> str:
    """Append each of ARRAYS to its file, a chunk at a time, and return the store's digest."""
    out = _Appender(files)
    spellings, labels = numbering(), numbering()
    chunks = tokenised_chunks(in_chunks(documents, _CHUNK_CHARACTERS), tokenizer, workers)
    with tidy_on_termination(), closing(chunks):
        for chunk, tokenised in chunks:
            out.tokens(tokenised, spellings)
            out.rows(chunk, labels)
    out.strings("spellings", spellings)
    out.strings("label_names", labels)
    return out.digest()


class _Appender:
    def __init__(self, files: Mapping[str, IO[bytes]]) -> None:
        self._files = files
        self._hashes = {n: hashlib.sha256() for n in ARRAYS if not n.startswith(_UNSEEN)}
        self._ends = {name: 0 for name in ARRAYS if name.endswith("_offsets")}
        for name in self._ends:
            self.values(name, [0])

    def tokens(self, tokenised: Tokenised, spellings: dict[str, int]) -> None:
        numbers = np.fromiter(map(spellings.__getitem__, tokenised.spellings), np.int32)
        self.values("tokens", numbers[tokenised.tokens])
        self.sizes("sentence_offsets", tokenised.sentence_sizes)
        self.sizes("document_offsets", tokenised.document_sizes)
        self.values("truncated", tokenised.truncated)

    def rows(self, chunk: list[Document], labels: dict[str, int]) -> None:
        self.values("labels", [labels[label] for row in chunk for label in row.labels or ()])
        self.sizes("label_offsets", [len(row.labels or ()) for row in chunk])
        self.values("labelled", [row.labels is not None for row in chunk])
        self.values("parts", [_part_of(row) for row in chunk])
        self.strings("ids", (row.id for row in chunk))
        self.strings("texts", (row.text for row in chunk))
        self.strings("columns", (_as_json(row.columns) for row in chunk))
        self.values("vectors", np.frombuffer(b"".join(row.vector for row in chunk), np.uint8))
        self.sizes("vectors_offsets", [len(row.vector) for row in chunk])
        if len(labels) > MAX_CLASSES:
            examples = ", ".join(repr(label[:30]) for label in islice(labels, 3))
            raise UserError(
                f"There are more than {MAX_CLASSES:,} different labels ({examples}, ...), which is "
                "the limit. Check data.label; for lists of labels set data.multilabel=true; or set "
                "data.label=null to go without."
            )

    def values(self, name: str, values: Sequence[int] | np.ndarray) -> None:
        data = np.asarray(values, ARRAYS[name]).tobytes()
        self._files[name].write(data)
        if name in self._hashes:
            self._hashes[name].update(data)

    def sizes(self, name: str, sizes: Sequence[int]) -> None:
        self.values(name, self._ends[name] + np.cumsum(sizes, dtype=np.int64))
        self._ends[name] += sum(sizes)

    def strings(self, name: str, strings: Iterable[str]) -> None:
        encoded = [_utf8(string) for string in strings]
        self.values(name, np.frombuffer(b"".join(encoded), np.uint8))
        self.sizes(f"{name}_offsets", [len(item) for item in encoded])

    def digest(self) -> str:
        return hashlib.sha256(b"".join(h.digest() for h in self._hashes.values())).hexdigest()


def _utf8(text: str) -> bytes:
    """Half an emoji, which JSON can hold and UTF-8 cannot, becomes a replacement character."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        return "".join("\ufffd" if "\ud800" <= c <= "\udfff" else c for c in text).encode()


def _as_json(columns: Mapping[str, str | None]) -> str:
    return json.dumps(dict(columns), ensure_ascii=False, default=str) if columns else ""


def _part_of(document: Document) -> int:
    name = (document.split or "").strip().lower()
    if not name:
        return UNASSIGNED
    if name not in PART_NAMES:
        raise UserError(
            f"The split of document {document.id!r} is {document.split!r}; choose from "
            f"{', '.join(PART_NAMES)}, or set data.split=null to ignore the column."
        )
    return PARTS.index(PART_NAMES[name])
