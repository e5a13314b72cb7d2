"""What a model has inferred of a corpus, kept because a run's outputs all ask for it."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from convpgds.config.run import EvaluationSettings
from convpgds.networks.assembly import Model
from convpgds.text import Corpus


class Memory:
    """`document_themes` [M], for up to `most` documents."""

    def __init__(
        self, corpus: Corpus, model: Model, evaluation: EvaluationSettings, most: int = 200_000
    ) -> None:
        self._source, self._most = (corpus, model, evaluation), most
        self._known: dict[int, np.ndarray] = {}

    def is_of(self, corpus: Corpus, model: Model, evaluation: EvaluationSettings) -> bool:
        return self._source == (corpus, model, evaluation)

    def holds_all(self, corpus: Corpus) -> bool:
        return self._source[0] is corpus and len(self._known) == len(corpus)

    def recall(
        self, rows: np.ndarray, infer: Callable[[Corpus, np.ndarray], Iterable[np.ndarray]]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Places [n] in `rows`, and their tokens [n, M]. `infer` gives the unknown, in blocks."""
        known = np.array([row in self._known for row in rows.tolist()], bool)
        if known.any():
            yield np.flatnonzero(known), np.stack([self._known[r] for r in rows[known].tolist()])
        waiting = np.flatnonzero(~known)
        for tokens in infer(self._source[0], rows[waiting]) if len(waiting) else ():
            places, waiting = np.split(waiting, [len(tokens)])
            if len(self._known) < self._most:
                self._known.update(zip(rows[places].tolist(), tokens, strict=True))
            yield places, tokens
