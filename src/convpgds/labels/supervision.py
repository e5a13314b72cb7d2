"""What labels and seeds say of a sample's pieces."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from convpgds.features.sample import Sample
from convpgds.labels.seeds import Found
from convpgds.labels.spreading import spread


@dataclass(frozen=True)
class Supervision:
    """G themes have names: first any classes that are `tied` to themes, then other seeded ones."""

    sample: Sample
    seeds: Sequence[Found]
    tied: bool

    @cached_property
    def names(self) -> list[str]:
        classes = self.sample.corpus.codebook.classes if self.tied else []
        return list(dict.fromkeys([*classes, *(seed.theme for seed in self.seeds)]))

    @cached_property
    def labels(self) -> np.ndarray:
        """[n] the theme that a label holds each piece to, or -1."""
        documents = self.sample.pieces.documents
        return self.sample.corpus.targets(documents) if self.tied else np.full(len(documents), -1)

    @cached_property
    def hits(self) -> np.ndarray:
        """[n, G] how many of each theme's seeds a piece holds."""
        counts, documents = self.sample.pieces
        hits, by_word = np.zeros((len(documents), len(self.names)), np.float32), counts.tocsc()
        for seed in self.seeds:
            rows = by_word.indices[by_word.indptr[seed.word] : by_word.indptr[seed.word + 1]]
            hits[rows, self.names.index(seed.theme)] += np.isin(documents[rows], seed.documents)
        return hits

    @property
    def class_hits(self) -> np.ndarray:
        """`hits`, without the seeded themes that are no class."""
        return self.hits[:, : len(self.sample.corpus.codebook.classes)]

    @cached_property
    def classes(self) -> np.ndarray:
        """[n, classes] the tied classes, spread over every piece."""
        return spread(self.sample, self.labels, self.class_hits)

    def memberships(self, n_themes: int, key: int) -> np.ndarray:
        """[n, n_themes] of the named themes, and then of free ones."""
        if self.tied and n_themes == self.class_hits.shape[1]:
            return self.classes
        n_free, classes = n_themes - len(self.names), self.classes if self.tied else None
        return spread(self.sample, self.labels, self.hits, n_free, key, classes=classes)
