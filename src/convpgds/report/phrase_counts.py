"""How many documents of the whole collection hold each phrase."""

from itertools import chain

import numpy as np

from convpgds.text import Codebook, Corpus
from convpgds.text.batches import in_blocks

_BASE = np.uint64(0x9E3779B97F4A7C15)  # a run's key is a polynomial in this, modulo 2**64


def count_phrases(corpus: Corpus, phrases: list[str]) -> np.ndarray:
    """[n] a phrase's words must stand together in one sentence. One with an unknown word gets 0."""
    codebook = corpus.codebook
    corpus = corpus.skipping_as(Codebook(codebook.tokenizer, [], []))  # which skips no boilerplate
    runs = [codebook.word_numbers(chain(*codebook.tokenizer.split(text))) for text in phrases]
    known = np.array([len(run) > 0 and run.all() for run in runs], bool)
    if not known.any():
        return np.zeros(len(phrases), int)
    runs = [run for run, is_known in zip(runs, known, strict=True) if is_known]
    powers = np.cumprod(np.full(max(map(len, runs)), _BASE))
    keys, which = np.unique(
        [run.astype(np.uint64) @ powers[: len(run)] for run in runs], return_inverse=True
    )
    opens = np.zeros(len(codebook.words), bool)
    opens[[run[0] for run in runs]] = True

    totals = np.zeros(len(keys), int)
    for block in in_blocks(corpus, np.arange(len(corpus)), n_filters=3):
        batch = corpus.batch(block)
        words, sentences = batch.words.numpy(), batch.sentence_of_entry.numpy()
        starts = np.flatnonzero(opens[words])
        stops = batch.entry_offsets.numpy()[sentences[starts] + 1]
        owners, own = batch.document_of_sentence.numpy()[sentences[starts]], np.uint64(0)
        pairs = []  # of a document and a phrase
        for step, power in enumerate(powers):
            own = own + words.take(starts + step, mode="clip").astype(np.uint64) * power
            places = np.searchsorted(keys, own).clip(max=len(keys) - 1)
            found = (keys[places] == own) & (starts + step < stops)
            pairs.append(owners[found] * len(keys) + places[found])
        totals += np.bincount(np.unique(np.concatenate(pairs)) % len(keys), minlength=len(keys))
    counts = np.zeros(len(phrases), int)
    counts[known] = totals[which]
    return counts
