"""Files to documents, documents to sentences of tokens, and those to a flat corpus of numbers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from convpgds.text.document import Document
from convpgds.text.settings import DataSettings
from convpgds.text.sources import read_documents
from convpgds.text.tokenizer import Token, Tokenizer

if TYPE_CHECKING:
    from convpgds.text.codebook import Codebook
    from convpgds.text.corpus import Corpus
    from convpgds.text.preparation import encode, prepare, prepare_documents

__all__ = [
    "Codebook",
    "Corpus",
    "DataSettings",
    "Document",
    "Token",
    "Tokenizer",
    "encode",
    "prepare",
    "prepare_documents",
    "read_documents",
]

# Imported on first use, so that `--help` does not wait for NumPy.
_MODULES = {"Codebook": "codebook", "Corpus": "corpus"}
_MODULES |= dict.fromkeys(["encode", "prepare", "prepare_documents"], "preparation")


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
