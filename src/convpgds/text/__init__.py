"""Files to documents, documents to sentences of tokens, and those to a flat corpus of numbers."""

from convpgds.text.codebook import Codebook
from convpgds.text.corpus import Corpus
from convpgds.text.document import Document
from convpgds.text.preparation import encode, prepare, prepare_documents
from convpgds.text.settings import DataSettings
from convpgds.text.sources import read_documents
from convpgds.text.tokenizer import Token, Tokenizer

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
