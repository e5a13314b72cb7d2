"""tomotopy's LDA, the peer of several sections. It needs the `peers` extra."""

from collections.abc import Iterable

import numpy as np


class LDA:
    """Fitted to documents that are lists of words. Only with one worker does a seed repeat."""

    def __init__(
        self, documents: Iterable[list[str]], iterations: int, workers: int = 1, **options: int
    ) -> None:
        import tomotopy

        self.model, self.workers = tomotopy.LDAModel(**options), workers
        for words in documents:
            self.model.add_doc(words or ["?"])  # an empty one would lose its row
        self.model.train(iterations, workers=workers)

    @property
    def words(self) -> list[str]:
        return list(self.model.used_vocabs)

    @property
    def shares(self) -> np.ndarray:
        """[documents, topics] of those that it was fitted to."""
        return np.array([document.get_topic_dist() for document in self.model.docs])

    @property
    def rates(self) -> np.ndarray:
        """[topics, words] shares of all the tokens."""
        model = self.model
        words = np.array([model.get_topic_word_dist(k) for k in range(model.k)])
        return words * model.get_count_by_topics()[:, None] / model.num_words

    def infer(self, documents: Iterable[list[str]], iterations: int = 100) -> np.ndarray:
        """[documents, topics]"""
        made = [self.model.make_doc(words or ["?"]) for words in documents]
        return np.array(self.model.infer(made, iterations, workers=self.workers)[0])

    def lifted(self, shares: np.ndarray) -> np.ndarray:
        """Divided by the root of each topic's mean, so that no catch-all topic wins everywhere."""
        return shares / np.sqrt(self.shares.mean(0))
