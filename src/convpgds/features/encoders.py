"""Sentence encoders: anything with `encode`, and the pretrained models that we load."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import ArrayLike

from convpgds.errors import UserError
from convpgds.features import vector_cache
from convpgds.features.model_files import cause, fetch_model, folder_revision

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULTS = (ENGLISH, MULTILINGUAL)  # known to lose next to nothing in 8 bits

_CHARACTERS = 2_000  # more than the default encoders read


class Encoder(Protocol):
    def encode(self, texts: list[str], /) -> ArrayLike:
        """[n, size] a vector for each text."""


def encode_with(encoder: Encoder, texts: list[str]) -> np.ndarray:
    """float32 [n, size] of any encoder, checked and of unit length."""
    given: Any = encoder.encode(texts)
    try:
        vectors = np.asarray(
            given.detach().cpu().double() if hasattr(given, "detach") else given, float
        )
    except (TypeError, ValueError) as error:
        raise UserError(
            f"The sentence encoder gave no table of numbers: {cause(error)}."
        ) from error
    if vectors.ndim != 2 or len(vectors) != len(texts) or vectors.shape[1] < 2:
        raise UserError(
            f"The sentence encoder gave the shape {vectors.shape} for {len(texts)} texts. "
            "Its encode(texts) must return a vector for each."
        )
    if not np.isfinite(vectors).all():
        raise UserError("The sentence encoder gave a vector with NaN or infinity in it.")
    return unit(vectors)


def unit(vectors: np.ndarray) -> np.ndarray:
    """float32 [n, size] rows of length 1. A row of zeros stays so."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors / np.where(lengths > 0, lengths, 1)).astype(np.float32, copy=False)


@dataclass(frozen=True)
class Pretrained:
    """A model's folder as an encoder. It loads only when a text is not in the cache."""

    name: str  # on the hub, or the folder's path
    revision: str  # the hub's commit, or a hash of the folder
    folder: Path
    device: str = "cpu"

    @classmethod
    def from_hub(cls, name: str, revision: str | None = None, device: str = "cpu") -> "Pretrained":
        folder = fetch_model(name, revision)
        return cls(name, folder.name, folder, device)

    @classmethod
    def from_folder(cls, folder: Path, device: str = "cpu") -> "Pretrained":
        folder = folder.resolve()
        return cls(str(folder), folder_revision(folder), folder, device)

    @property
    def is_quantised(self) -> bool:
        return self.name in DEFAULTS and _working(self.device) == "cpu"

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """float16 [n, size] unit vectors of the texts' openings."""
        openings = [text.lstrip()[:_CHARACTERS].encode(errors="replace") for text in texts]
        salt = f"{self.revision} {self.is_quantised} ".encode()
        keys = [hashlib.sha256(salt + opening).digest()[:16] for opening in openings]
        opening_of = dict(zip(keys, openings, strict=True))

        def make(new: list[bytes]) -> list[bytes]:
            vectors = encode_with(_load(self), [opening_of[key].decode() for key in new])
            return [vector.tobytes() for vector in vectors.astype("<f2")]

        known = vector_cache.recall_or_make(keys, make)
        return np.stack([np.frombuffer(known[key], "<f2") for key in keys])


@cache
def _working(device: str) -> str:
    """torch also lists a GPU that is full, is another program's, or is too old for its build."""
    try:
        (torch.ones(2, 2, device=device) @ torch.ones(2, 2, device=device)).cpu()
    except RuntimeError as error:
        logging.getLogger(__name__).warning(
            f"Encoding on the CPU, since the GPU does not work: {cause(error)}."
        )
        return "cpu"
    return device


@lru_cache(maxsize=2)
def _load(model: Pretrained) -> Encoder:
    try:
        if model.is_quantised:
            from convpgds.features.quantised import QuantisedBert

            return QuantisedBert(model.folder)
        return sentence_transformer(model.folder, _working(model.device))
    except Exception as error:  # a damaged model can raise nearly anything
        raise UserError(
            f"Cannot load the sentence encoder in {model.folder}: {cause(error)}."
        ) from error


def sentence_transformer(folder: Path, device: str) -> Encoder:
    """Any model, with its own pooling and in full precision. Nothing in the folder is run."""
    from sentence_transformers import SentenceTransformer

    for pickled in folder.glob("*/pytorch_model.bin"):
        if not pickled.with_name("model.safetensors").exists():
            raise ValueError(f"{pickled.parent.name} has no safetensors weights")
    # A model's own choice of attention could name code on the hub.
    options = {"use_safetensors": True, "dtype": "float32", "attn_implementation": "eager"}
    return SentenceTransformer(
        str(folder),
        device=device,
        trust_remote_code=False,
        local_files_only=True,
        model_kwargs=options,
    )
