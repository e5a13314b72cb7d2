"""Whether a topic's top words occur together in documents, and differ from other topics'."""

import numpy as np
from scipy import sparse
from torch import Tensor

from convpgds.text import Corpus

TOP_WORDS = 10


def coherence_scores(filters: Tensor, corpus: Corpus, indices: np.ndarray) -> dict[str, float]:
    """NPMI and diversity of each filter's top words, over all its columns. Higher is better.

    NPMI (Bouma 2009) counts the documents among `indices` that hold both words, and is -1 for a
    pair that never meets. Diversity is the share of the top words that are distinct.
    """
    top = filters[1:].sum(1).topk(min(TOP_WORDS, len(filters) - 1), dim=0).indices.T.cpu() + 1
    batch = corpus.batch(indices)
    documents = batch.document_of_sentence[batch.sentence_of_entry].numpy()
    present = sparse.csc_array(
        (np.ones(len(documents), bool), (documents, batch.words.numpy())),
        shape=(len(indices), len(filters)),
    )
    distinct = top.unique().numpy()
    scores = [_npmi(present[:, words].toarray()) for words in top.numpy()]
    return {
        "topics/npmi": float(np.mean(scores)),
        "topics/diversity": len(distinct) / top.numel(),
        "topics/absent_words": float((present[:, distinct].sum(0) == 0).sum()),
    }


def _npmi(present: np.ndarray) -> float:
    """The mean over pairs of the columns of `present` [documents, words]."""
    joint = present.T.astype(float) @ present / len(present)
    first, second = np.triu_indices(len(joint), 1)
    together, apart = joint[first, second], joint[first, first] * joint[second, second]
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.log(together / apart) / -np.log(together)
    scores = np.select([together == 0, together == 1], [-1.0, 1.0], scores)
    return float(scores.mean()) if len(scores) else 0.0
