"""Random text with the sizes of real reviews: Zipf's words, in sentences of about 18."""

from collections.abc import Iterator

import numpy as np

from convpgds.text import Document

N_SPELLINGS = 60_000
N_SENTENCES = 200_000


def generated_documents(n_documents: int, sentences: int = 13) -> Iterator[Document]:
    """Each has about `sentences` sentences, drawn from one pool, and one of two random labels."""
    rng = np.random.default_rng(0)
    lengths = 1 + rng.negative_binomial(4, 4 / 21, N_SENTENCES)
    ranks = (N_SPELLINGS ** rng.random(lengths.sum())).astype(int)
    words = np.array([f"w{rank}" for rank in range(N_SPELLINGS)], object)[ranks]
    pool = [f"{' '.join(each).capitalize()}." for each in np.split(words, lengths.cumsum()[:-1])]
    for number, size in enumerate(1 + rng.negative_binomial(3, 3 / (sentences + 2), n_documents)):
        text = " ".join(pool[index] for index in rng.integers(N_SENTENCES, size=size))
        yield Document(str(number), text, (str(rng.integers(2)),))
