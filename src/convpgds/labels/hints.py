"""What seeds, names and descriptions say of a sample's pieces."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from convpgds.errors import UserError
from convpgds.features.sample import Sample
from convpgds.features.tfidf import inverse_frequency, tf_idf
from convpgds.labels.seeds import Found, tokens_of

SEED_ODDS = 1.0  # nats that each of a theme's seeds adds to a piece that holds it
NAME_ODDS = 5.0  # nats for a cosine to a description, over the vectors' variance
NEAREST = 20  # pieces that stand for a description
_WITNESSES = 0.25  # of an even share of the pieces


class Hints(NamedTuple):
    """Each is [n, G], for n pieces and G names."""

    examples: np.ndarray  # how far a piece stands for a name, up to 1
    pull: np.ndarray  # nats
    witnesses: np.ndarray  # a wider set of examples, which should reach every part of a class


def find_hints(
    sample: Sample, names: list[str], seeds: Sequence[Found], descriptions: dict[str, str]
) -> Hints:
    counts, documents = sample.pieces
    hits, by_word = np.zeros((len(documents), len(names)), np.float32), counts.tocsc()
    examples = np.zeros_like(hits)
    for seed in seeds:
        rows = by_word.indices[by_word.indptr[seed.word] : by_word.indptr[seed.word + 1]]
        rows, column = rows[np.isin(documents[rows], seed.documents)], names.index(seed.theme)
        hits[rows, column] += 1
        examples[rows, column] += 1 / max(len(rows), 1)  # a common seed must not drown the others
    examples /= examples.max(0, initial=1e-9)
    hints = Hints(examples, SEED_ODDS * hits, hits / hits.sum(1, keepdims=True).clip(1))
    n_witnesses = max(int(_WITNESSES * len(documents) / max(len(names), 1)), 1)
    likeness = _cosines(sample, descriptions)
    second = np.sort(likeness, axis=0)[-2] if len(likeness) > 1 else 0
    for name, cosines in zip(descriptions, likeness, strict=True):
        column, lead = names.index(name), cosines - second  # an example is like no other name
        hints.examples[_best(cosines + lead, cosines > 0, min(NEAREST, n_witnesses)), column] = 1
        hints.witnesses[_best(cosines, cosines > 0, n_witnesses), column] = 1
        hints.pull[:, column] += NAME_ODDS / sample.views.variance * cosines
    return hints


def check_described(hints: Hints, names: list[str], taught: np.ndarray) -> None:
    """A name needs a piece like it, unless labels have `taught` it (bool [G])."""
    if len(bare := np.flatnonzero(~hints.examples.any(0) & ~taught)):
        raise UserError(
            f"Nothing in the text is like {names[bare[0]]!r}. Give it a few seeds or labels, or "
            "let a sentence_encoder read its meaning."
        )


def _best(scores: np.ndarray, allowed: np.ndarray, n: int) -> np.ndarray:
    order = np.argsort(-scores, kind="stable")
    return order[allowed[order]][:n]


def _cosines(sample: Sample, descriptions: dict[str, str]) -> np.ndarray:
    """[descriptions, n] by meaning; or by words, where no encoder can read a description."""
    counts, codebook = sample.pieces.counts, sample.corpus.codebook
    if not descriptions:
        return np.zeros((0, counts.shape[0]))
    if sample.meaning is not None and sample.source.provenance.source != "column":
        return sample.source.vectoriser.encode(list(descriptions.values())) @ sample.meaning.T
    weights = inverse_frequency(counts)
    terms, rows = tf_idf(counts, weights), []
    for text in descriptions.values():
        words = np.unique(codebook.word_numbers(tokens_of(text, codebook)))
        words = words[words > 0]
        rows.append(terms[:, words] @ weights[words] / (np.linalg.norm(weights[words]) + 1e-9))
    return np.array(rows)
