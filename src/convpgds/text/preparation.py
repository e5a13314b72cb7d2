"""The three ways to a corpus: from settings, from documents, and from a chunk to predict."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from convpgds.errors import UserError, check_count
from convpgds.text.cache import cached_store
from convpgds.text.codebook import Codebook, choose_words, order_classes
from convpgds.text.corpus import Corpus
from convpgds.text.document import Document
from convpgds.text.labels import without_missing
from convpgds.text.settings import DataSettings
from convpgds.text.sources import is_simulated, read_documents
from convpgds.text.splits import Split, choose_split
from convpgds.text.store import Store, store_in_memory


def prepare(settings: DataSettings, seed: int, codebook: Codebook | None = None) -> Corpus:
    """Read, tokenise and split the data. The tokens are cached on disk, for every seed.

    Without a codebook, the vocabulary comes from the train part alone.
    """
    settings = _as_trained(settings, codebook)
    if is_simulated(settings):
        return prepare_documents(read_documents(settings), settings, seed, codebook)
    store = cached_store(settings, (codebook or settings).tokenizer)
    return _corpus(store, settings, seed, codebook)


def prepare_documents(
    documents: Iterable[Document],
    settings: DataSettings,
    seed: int,
    codebook: Codebook | None = None,
) -> Corpus:
    """`prepare` for documents at hand. Nothing is written to disk."""
    settings = _as_trained(settings, codebook)
    documents = without_missing(documents, settings)
    store = store_in_memory(documents, (codebook or settings).tokenizer, settings.workers)
    return _corpus(store, settings, seed, codebook)


def encode(documents: Sequence[Document], codebook: Codebook, with_labels: bool = False) -> Corpus:
    """Documents to predict or embed: all in the test part, with their splits ignored."""
    bare = (
        replace(row, split=None, labels=row.labels if with_labels else None) for row in documents
    )
    store = store_in_memory(bare, codebook.tokenizer, workers=1)
    everything = np.arange(len(store), dtype=np.int64)
    split = Split(everything[:0], everything[:0], everything, store["labelled"])
    return Corpus(store, codebook, split)


def _as_trained(settings: DataSettings, codebook: Codebook | None) -> DataSettings:
    """A model's data is read and split by the rules that it was trained with."""
    return replace(settings, rules=codebook.tokenizer.rules) if codebook else settings


def _corpus(store: Store, settings: DataSettings, seed: int, codebook: Codebook | None) -> Corpus:
    check_count("seed", seed, least=0)
    if not len(store["tokens"]):
        cause = f"none of its {len(store):,} rows has a word" if len(store) else "it has no rows"
        raise UserError(f"The corpus is empty: {cause}. Check data.path and data.text.")
    split = choose_split(store, settings, seed)
    several = bool((np.diff(store["label_offsets"])[store["labelled"]] != 1).any())
    if codebook is None:
        codebook = _codebook(store, split, settings, several or settings.several_labels)
    elif several and codebook.classes and not codebook.multilabel:
        raise UserError("The model takes one label a document, but some here have several or none.")
    return Corpus(store, codebook, split)


def _codebook(store: Store, split: Split, settings: DataSettings, multilabel: bool) -> Codebook:
    if not len(split.train):
        raise UserError(
            "No document is left to train on. Check the split column, data.test_share and "
            "data.min_tokens."
        )
    counts = store.count_spellings(split.train)
    words = choose_words(store.spellings, counts, settings.vocabulary_size, settings.min_count)
    if len(words) == 1:
        raise UserError(f"No word occurs {settings.min_count} times. Lower data.min_count.")
    seen = np.r_[split.train, split.validation]
    classes = order_classes(store.count_labels(seen[split.labelled[seen]]))
    return Codebook(settings.tokenizer, words, classes, multilabel and bool(classes))
