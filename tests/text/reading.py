"""Shorthand for the tests of reading."""

import json
from pathlib import Path

import pyarrow
from pyarrow import parquet

from convpgds.io.tables import Notes
from convpgds.text import DataSettings, prepare, read_documents

CASES = Path(__file__).with_name("cases")


def read(path, **options):
    """The documents of a file, or of one in CASES, and its warnings as one string."""
    notes = Notes()
    documents = list(read_documents(DataSettings(path=CASES / path, **options), notes))
    return documents, "\n".join(notes.warnings)


def corpus_at(path, **options):
    return prepare(DataSettings(path=CASES / path, **options), 0)


def warnings_of(corpus):
    return "\n".join(corpus.account().warnings)


def json_lines(**columns):
    rows = zip(*columns.values(), strict=True)
    return "".join(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows)


def different_texts(n):
    return [f"Word{j % 7} comes here. It is number {j}" for j in range(n)]


def hugging_face_parquet(path, labels, feature):
    table = pyarrow.table({"text": different_texts(len(labels)), "label": labels})
    about = json.dumps({"info": {"features": {"label": feature}}})
    parquet.write_table(table.replace_schema_metadata({"huggingface": about}), path)
    return path
