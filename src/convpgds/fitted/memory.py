"""What a model has inferred of a corpus, kept because a run's outputs all ask for it."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy import sparse

from convpgds.config.run import EvaluationSettings
from convpgds.networks.assembly import Model
from convpgds.text import Corpus


class Memory:
    """`document_themes` [M], which are mostly zeros, until `most` others have been kept."""

    def __init__(
        self, corpus: Corpus, model: Model, evaluation: EvaluationSettings, most: int = 40_000_000
    ) -> None:
        self._source, self._room = (corpus, model, evaluation), most
        self._blocks: list[sparse.csr_array] = []
        self._places, self._n_kept = np.full(len(corpus), -1, np.int32), 0  # of rows, in the blocks

    def is_of(self, corpus: Corpus, model: Model, evaluation: EvaluationSettings) -> bool:
        return self._source == (corpus, model, evaluation)

    def holds_all(self, corpus: Corpus) -> bool:
        return self._source[0] is corpus and bool((self._places >= 0).all())

    def recall(
        self, rows: np.ndarray, infer: Callable[[Corpus, np.ndarray], Iterable[np.ndarray]]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Places [n] in `rows`, and their tokens [n, M]. `infer` gives the unknown, in blocks."""
        known = self._places[rows] >= 0
        if known.any():
            if len(self._blocks) > 1:
                self._blocks = [sparse.vstack(self._blocks, format="csr")]
            yield np.flatnonzero(known), self._blocks[0][self._places[rows[known]]].toarray()
        waiting = np.flatnonzero(~known)
        for tokens in infer(self._source[0], rows[waiting]) if len(waiting) else ():
            places, waiting = np.split(waiting, [len(tokens)])
            if self._room > 0 and len(tokens):
                self._keep(rows[places], sparse.csr_array(tokens))
            yield places, tokens

    def _keep(self, rows: np.ndarray, block: sparse.csr_array) -> None:
        self._places[rows] = self._n_kept + np.arange(len(rows))
        self._blocks.append(block)
        self._n_kept, self._room = self._n_kept + len(rows), self._room - block.nnz
