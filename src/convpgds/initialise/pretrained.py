"""Pretrained word vectors, from a GloVe or word2vec file or a Hugging Face model."""

from collections.abc import Iterator
from mmap import ACCESS_READ, mmap
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from convpgds.errors import UserError
from convpgds.tables import open_text


def pretrained_vectors(source: str, words: list[str], size: int) -> np.ndarray:
    """[V, n <= size] unit vectors, or zeros for a word that `source` lacks.

    `source` is a GloVe or word2vec file, or `hf:NAME` for a model's embedding table.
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
    if path.name.endswith(".bin.gz"):
        raise UserError(f"Unpack {path} first: binary word2vec vectors are read in place.")
    wanted, found = set(words), {}
    for word, vector in (_binary_rows if path.suffix == ".bin" else _text_rows)(path, wanted):
        if word in wanted or word.lower() not in found:  # the exact spelling wins
            found[word if word in wanted else word.lower()] = vector
    sizes = {len(vector) for vector in found.values()}
    if len(sizes) > 1:
        raise UserError(f"The vectors in {path} differ in length: {sorted(sizes)}.")
    absent = np.zeros(max(sizes, default=1), np.float32)
    return np.stack([found.get(word, absent) for word in words])


def _text_rows(path: Path, wanted: set[str]) -> Iterator[tuple[str, np.ndarray]]:
    with open_text(path, "utf-8") as lines:
        for number, line in enumerate(lines, 1):
            word, _, values = line.strip().partition(" ")
            is_header = number == 1 and word.isdigit() and values.isdigit()
            if not is_header and (word in wanted or word.lower() in wanted):
                try:
                    yield word, np.array(values.split(), np.float32)
                except ValueError:
                    continue  # a "word" with spaces in it, as in the larger GloVe files


def _binary_rows(path: Path, wanted: set[str]) -> Iterator[tuple[str, np.ndarray]]:
    """word2vec's binary form: a line `rows size`, then each word, a space and float32 values."""
    try:
        with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data:
            n_rows, size = map(int, data.readline().split())
            for _ in range(n_rows):
                word = data.read(data.find(b" ") + 1 - data.tell()).decode(errors="replace").strip()
                vector = np.frombuffer(data.read(4 * size), "<f4", size)
                if word in wanted or word.lower() in wanted:
                    yield word, vector
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read {path} as binary word2vec vectors: {error}") from error


def _from_hugging_face(name: str, words: list[str]) -> np.ndarray:
    """Each word's vector is the mean over its word pieces."""
    try:
        from transformers import AutoModel, AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = AutoModel.from_pretrained(name, trust_remote_code=False, use_safetensors=True)
    except ImportError as error:
        raise UserError("word_vectors=hf:... needs the `pretrained` extra.") from error
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot load the Hugging Face model {name}: {error}") from error
    table = model.get_input_embeddings().weight.detach().float().numpy()
    pieces = tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
    return np.stack([table[each].sum(0) / max(len(each), 1) for each in pieces])
