"""Whether a topic's or a theme's top words occur together, and differ from the others'."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from torch import Tensor

from convpgds.text import Corpus

TOP_WORDS = 10


def coherence_scores(filters: Tensor, corpus: Corpus, indices: np.ndarray) -> dict[str, float]:
    """`word_scores` of each filter's top words, over all its columns."""
    top = filters[1:].sum(1).topk(min(TOP_WORDS, len(filters) - 1), dim=0).indices.T.cpu() + 1
    scores = word_scores(list(top.numpy()), corpus, indices)
    return {f"topics/{name}": value for name, value in scores.items()}


def word_scores(top: Sequence[np.ndarray], corpus: Corpus, indices: np.ndarray) -> dict[str, float]:
    """NPMI and diversity of lists of words. Higher is better.

    NPMI (Bouma 2009) counts the documents among `indices` that hold both words, and is -1 for a
    pair that never meets. Diversity is the share of the top words that are distinct.
    """
    batch, listed = corpus.batch(indices), np.concatenate(top)
    documents = batch.document_of_sentence[batch.sentence_of_entry].numpy()
    wanted = np.isin(words := batch.words.numpy(), distinct := np.unique(listed))
    present = sparse.csc_array(
        (np.ones(wanted.sum(), bool), (documents[wanted], words[wanted])),
        shape=(len(indices), len(corpus.codebook.words)),
    )
    return {
        "npmi": float(np.mean([_npmi(present[:, each].toarray()) for each in top])),
        "diversity": len(distinct) / max(len(listed), 1),
        "absent_words": float((present[:, distinct].sum(0) == 0).sum()),
    }


def meeting_lift(counts: sparse.sparray, lengths: np.ndarray) -> float:
    """How many times as often as by chance a pair of words shares a row of `counts` [n, words].

    It is the mean over pairs. Chance allows for the rows' `lengths` [n] in distinct words, since
    any two words meet in a long row. It is NaN where chance gives a pair under one meeting.
    """
    present = (counts > 0).toarray().astype(float)
    chances = -np.expm1(-np.outer(lengths / lengths.sum(), present.sum(0)))
    chances *= present.sum(0) / chances.sum(0).clip(1e-9)
    pairs = np.triu_indices(present.shape[1], 1)
    met, expected = ((each.T @ each)[pairs] + 1 for each in (present, chances))
    return float((met / expected).mean()) if expected.sum() > 2 * len(met) else np.nan


def _npmi(present: np.ndarray) -> float:
    """The mean over pairs of the columns of `present` [documents, words]."""
    joint = present.T.astype(float) @ present / len(present)
    first, second = np.triu_indices(len(joint), 1)
    together, apart = joint[first, second], joint[first, first] * joint[second, second]
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.log(together / apart) / -np.log(together)
    scores = np.select([together == 0, together == 1], [-1.0, 1.0], scores)
    return float(scores.mean()) if len(scores) else 0.0
