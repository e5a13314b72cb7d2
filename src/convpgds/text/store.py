"""Tokenised documents as flat arrays, built in a stream.

Tokens are numbered by spelling, in order of first appearance. The store therefore knows no seed,
split or vocabulary, and one pass over the text serves them all.
"""

import hashlib
import io
import json
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, count, islice, pairwise
from typing import IO, NamedTuple

import numpy as np

from convpgds.errors import UserError
from convpgds.text.document import PART_NAMES, PARTS, Document
from convpgds.text.ragged import Strings, blocks, gather
from convpgds.text.tokenizer import Tokenizer

MAX_CLASSES = 1_000
UNASSIGNED = -1

_CHUNK_CHARACTERS = 1_000_000
_SERIAL_CHUNKS = 8  # a corpus this small is done before worker processes could start
_MAX_WORKERS = 8  # one process reads the file, and it cannot feed more

_STRINGS = ("ids", "texts", "spellings", "label_names", "columns")  # columns: JSON, or nothing
_UNSEEN = ("ids", "texts", "columns")  # by training
ARRAYS = {
    "tokens": "<i4",  # [N] places in `spellings`
    "sentence_offsets": "<i8",  # [T + 1] each sentence's tokens
    "document_offsets": "<i8",  # [J + 1] each document's sentences
    "labels": "<i4",  # places in `label_names`
    "label_offsets": "<i8",  # [J + 1] each document's labels
    "labelled": "?",  # [J]
    "parts": "i1",  # [J] places in PARTS, or UNASSIGNED
    "truncated": "?",  # [J]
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
    spellings, labels = _numbering(), _numbering()
    for chunk, tokenised in _tokenised_chunks(documents, tokenizer, workers):
        numbers = np.fromiter(map(spellings.__getitem__, tokenised.spellings), np.int32)
        out.values("tokens", numbers[tokenised.tokens])
        out.sizes("sentence_offsets", tokenised.sentence_sizes)
        out.sizes("document_offsets", tokenised.document_sizes)
        out.values("truncated", tokenised.truncated)
        out.values("labels", [labels[label] for row in chunk for label in row.labels or ()])
        out.sizes("label_offsets", [len(row.labels or ()) for row in chunk])
        out.values("labelled", [row.labels is not None for row in chunk])
        out.values("parts", [_part_of(row) for row in chunk])
        out.strings("ids", (row.id for row in chunk))
        out.strings("texts", (row.text for row in chunk))
        out.strings("columns", (_as_json(row.columns) for row in chunk))
        if len(labels) > MAX_CLASSES:
            examples = ", ".join(repr(label[:30]) for label in islice(labels, 3))
            raise UserError(
                f"There are more than {MAX_CLASSES:,} different labels ({examples}, ...), which is "
                "the limit. Check data.label, or set data.label=null to go without."
            )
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


def _numbering() -> dict[str, int]:
    """A dictionary that gives each new key the next number."""
    return defaultdict(count().__next__)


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


class _Tokenised(NamedTuple):
    spellings: list[str]
    tokens: np.ndarray  # places in this chunk's own `spellings`
    sentence_sizes: list[int]
    document_sizes: list[int]
    truncated: list[bool]


def _tokenise(texts: list[str], tokenizer: Tokenizer) -> _Tokenised:
    spellings = _numbering()
    tokens: list[int] = []
    sentence_sizes: list[int] = []
    document_sizes, truncated = [], []
    for text in texts:
        sentences, cut = tokenizer.split_and_flag(text)
        tokens += map(spellings.__getitem__, chain.from_iterable(sentences))
        sentence_sizes += map(len, sentences)
        document_sizes.append(len(sentences))
        truncated.append(cut)
    return _Tokenised(
        list(spellings), np.array(tokens, np.int32), sentence_sizes, document_sizes, truncated
    )


def _chunks(documents: Iterable[Document]) -> Iterator[list[Document]]:
    chunk, size = [], 0
    for document in documents:
        chunk.append(document)
        size += len(document.text) + 100  # an empty row takes memory too
        if size >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _tokenised_chunks(
    documents: Iterable[Document], tokenizer: Tokenizer, workers: int | None
) -> Iterator[tuple[list[Document], _Tokenised]]:
    """In order, with only a few chunks in memory at a time."""
    chunks = _chunks(documents)
    for chunk in islice(chunks, None if workers == 1 else _SERIAL_CHUNKS):
        yield chunk, _tokenise([row.text for row in chunk], tokenizer)
    if (first := next(chunks, None)) is None:
        return

    # Unlike multiprocessing's pools, loky's neither forks nor runs the user's script again.
    from joblib.externals import loky

    workers = workers or min(loky.cpu_count(), _MAX_WORKERS)
    with loky.ProcessPoolExecutor(workers, timeout=300) as pool:  # orphans end when idle
        pending: deque = deque()
        for chunk in chain([first], chunks):
            pending.append((chunk, pool.submit(_tokenise, [row.text for row in chunk], tokenizer)))
            if len(pending) > 2 * workers:
                oldest, future = pending.popleft()
                yield oldest, future.result()
        yield from ((chunk, future.result()) for chunk, future in pending)
