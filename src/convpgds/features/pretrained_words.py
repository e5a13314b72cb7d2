"""Pretrained word vectors, from a GloVe or word2vec file or a Hugging Face model."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedReader
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, ZipInfo

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from convpgds.errors import UserError
from convpgds.io.tables import suffix_of
from convpgds.io.tables.files import open_bytes
from convpgds.io.tables.limits import check_expansion

Rows = Iterator[tuple[str, np.ndarray]]

MAX_ROW_BYTES = 1_000_000
MAX_WORD_BYTES = 10_000
MAX_BAD_ROWS = 10_000

_EXPECTED = "expected a word and its numbers, with spaces between them and points in decimals."
_ASIDE = re.compile(r"(^|/)(\.|__MACOSX|readme|licen[cs]e|meta\.json)", re.IGNORECASE)
_OTHER_FORMATS: dict[bytes | tuple[bytes, ...], str] = {
    b"\xba\x16\x4f\x2f": "a fastText model, not a list of vectors. Give its .vec file",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): (
        "a pickle, which could run code. In gensim, export it with save_word2vec_format"
    ),
    b"\x93NUMPY": "a NumPy array, which has no words. Write a word and its numbers on each line",
    (BOM_UTF16_LE, BOM_UTF16_BE): "UTF-16 text. Save it as UTF-8",
    (b"PK\x03\x04", b"\x1f\x8b"): "packed. Unpack it, or end its name in .zip or .gz",
    (b"BZh9", b"\xfd7zXZ", b"7z\xbc\xaf"): "packed with neither zip nor gzip. Unpack it first",
}


def pretrained_vectors(source: str, words: list[str], size: int) -> np.ndarray:
    """[V, n <= size] unit vectors, or zeros for a word that `source` lacks.

    `source` is a GloVe or word2vec file, packed or not, or `hf:NAME` for a model's embedding table.
    """
    if source.startswith("hf:"):
        vectors = _from_hugging_face(source.removeprefix("hf:"), words)
    else:
        vectors = _from_file(Path(source).expanduser(), words)
    if not np.isfinite(vectors).all():
        raise UserError(f"word_vectors={source} holds numbers that are not finite.")
    found = vectors.any(1)
    if not found.any():
        raise UserError(f"word_vectors={source} has none of the vocabulary's words.")
    vectors[found] -= vectors[found].mean(0)
    _, _, axes = randomized_svd(vectors, min(size, *vectors.shape), random_state=0)
    return normalize(vectors @ axes.T)


def _from_file(path: Path, words: list[str]) -> np.ndarray:
    wanted, found = set(words), {}
    with _opened(path) as (name, file):
        _refuse_other_formats(path, file.peek(100))
        is_binary = suffix_of(Path(name)) == ".bin"
        for word, vector in (_binary_rows if is_binary else _text_rows)(path, file, wanted):
            if word in wanted or word.lower() not in found:  # the exact spelling wins
                found[word if word in wanted else word.lower()] = vector
    sizes = {len(vector) for vector in found.values()}
    if len(sizes) > 1:
        raise UserError(f"The vectors in {path} differ in length: {sorted(sizes)}.")
    absent = np.zeros(max(sizes, default=1), np.float32)
    return np.stack([found.get(word, absent) for word in words])


@contextmanager
def _opened(path: Path) -> Iterator[tuple[str, Any]]:
    """A name and a buffered file: `path`, the one file of a zip, or `archive.zip/name`."""
    archive = next(
        (p for p in (path, *path.parents) if suffix_of(p) == ".zip" and p.is_file()), None
    )
    with open_bytes(archive or path) as file:
        if archive is None:
            yield path.name, file
            return
        try:
            with ZipFile(file) as zipped:
                member = _member(zipped, archive, path)
                check_expansion(archive, member.file_size)
                with zipped.open(member) as inner:
                    yield member.filename, BufferedReader(inner)  # type: ignore[type-var]
        except (BadZipFile, NotImplementedError, RuntimeError) as error:
            raise UserError(f"Cannot read {archive} as a zip: {error}.") from error


def _member(zipped: ZipFile, archive: Path, path: Path) -> ZipInfo:
    files = [m for m in zipped.infolist() if not m.is_dir() and not _ASIDE.search(m.filename)]
    chosen = [m for m in files if path in (archive, archive / m.filename)]
    if len(chosen) != 1:
        names = [member.filename for member in files[:10]] or ["nothing"]
        raise UserError(
            f"{archive} holds {', '.join(names)}. Choose one, as in "
            f"word_vectors={archive / names[0]}."
        )
    return chosen[0]


def _refuse_other_formats(path: Path, start: bytes) -> None:
    for signature, kind in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise UserError(f"{path} is {kind}.")


def _text_rows(path: Path, file: Any, wanted: set[str]) -> Rows:
    """Bytes that are not UTF-8 spoil only their own word, which published files cut short."""
    n_read = n_bad = n_blank = 0
    for number, line in enumerate(iter(partial(file.readline, MAX_ROW_BYTES), b""), 1):
        if b"\0" in line and not n_read:
            raise UserError(f"{path} is not text. Binary word2vec vectors must be named .bin.")
        parts = line.removeprefix(BOM_UTF8).split(None, 1)
        if len(line) == MAX_ROW_BYTES or (n_blank := n_blank + (len(parts) < 2)) > MAX_BAD_ROWS:
            raise UserError(f"{path}, row {number}: {_EXPECTED}")
        if len(parts) < 2 or (number == 1 and parts[0].isdigit() and parts[1].strip().isdigit()):
            continue
        word = parts[0].decode(errors="replace")
        if word in wanted or word.lower() in wanted:
            try:
                yield word, np.array(parts[1].split(), np.float32)
                n_read += 1
            except ValueError:  # a "word" with spaces in it, as in the larger GloVe files
                n_bad = n_bad or number
    if not n_read and (n_bad or n_blank):
        raise UserError(f"{path}, row {n_bad or 1}: {_EXPECTED}")


def _binary_rows(path: Path, file: Any, wanted: set[str]) -> Rows:
    """word2vec's binary form: a line `rows size`, then each word, a space and float32 values."""
    try:
        if not (header := re.fullmatch(rb"(\d+) ([1-9]\d{0,4})\s+", file.readline(100))):
            raise ValueError("it does not start with its numbers of rows and columns")
        n_rows, size = map(int, header.groups())
        for row in range(n_rows):
            spelling = b"".join(islice(iter(partial(file.read, 1), b" "), MAX_WORD_BYTES))
            if len(spelling) == MAX_WORD_BYTES or len(data := file.read(4 * size)) < 4 * size:
                raise ValueError(f"it is damaged or cut short at row {row + 1:,} of {n_rows:,}")
            word = spelling.decode(errors="replace").strip()
            if word in wanted or word.lower() in wanted:
                yield word, np.frombuffer(data, "<f4")
    except ValueError as error:
        raise UserError(f"Cannot read {path} as binary word2vec vectors: {error}.") from error


def _from_hugging_face(name: str, words: list[str]) -> np.ndarray:
    """Each word's vector is the mean over its word pieces."""
    from transformers import AutoModel, AutoTokenizer

    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = AutoModel.from_pretrained(name, trust_remote_code=False, use_safetensors=True)
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot load the Hugging Face model {name}: {error}") from error
    table = model.get_input_embeddings().weight.detach().float().numpy()
    pieces = tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
    return np.stack([table[each].sum(0) / max(len(each), 1) for each in pieces])
