"""The corpus of a report, from a program's own texts, labels and columns."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from convpgds.analysis.columns import as_text
from convpgds.errors import UserError
from convpgds.fitted.predictor import Predictor
from convpgds.text import Corpus, Document, prepare_documents
from convpgds.text.objects import as_documents, name_labels


def corpus_of(
    predictor: Predictor, texts: Iterable[Any], labels: Any, columns: dict[str, Any]
) -> Corpus:
    """Every text is a test document. Each of `columns` holds a value for each text."""
    documents = as_documents(texts, None if labels is None else name_labels(labels).rows)
    cells = {name: as_text(name, values, len(documents)) for name, values in columns.items()}
    if not documents:
        raise UserError("There are no texts.")
    table = pd.DataFrame(cells, range(len(documents)), dtype=object)
    rows = table.where(table.notna(), None).to_numpy().tolist()
    documents = [
        replace(document, columns=dict(zip(cells, row, strict=True)))
        for document, row in zip(documents, rows, strict=True)
    ]
    whole: dict[str, Any] = {"test_share": 1, "validation_share": 0, "min_tokens": 0}
    whole |= dict.fromkeys(["documents", "labelled", "test_documents"])
    data = replace(predictor.plan.data, **whole)
    return prepare_documents(documents, data, predictor.plan.seed, predictor.codebook)


def documents_of(corpus: Corpus) -> list[Document]:
    """Each text with its labels as written, since the program's own may be read only once."""
    labels = (corpus.labels_of(row) or None for row in range(len(corpus)))
    return [
        Document(id=name, text=text, labels=own)
        for name, text, own in zip(corpus.ids, corpus.texts, labels, strict=True)
    ]
