"""What labels, seeds and names say of a sample."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from convpgds.features.sample import Sample
from convpgds.features.tfidf import Matrix
from convpgds.labels.class_mixture import Guidance, with_free_groups
from convpgds.labels.few import Lesson
from convpgds.labels.hints import Hints, check_described, find_hints
from convpgds.labels.scaling import Scaling
from convpgds.labels.seeds import Found, Seeds, descriptions_of
from convpgds.text.batches import taught_rows


@dataclass(frozen=True)
class Supervision:
    """G themes have names: first any classes that are `tied` to themes, then other seeded ones."""

    sample: Sample
    seeds: Sequence[Found]
    tied: bool
    written: Seeds = field(default_factory=dict)
    also_learned: tuple[str, ...] = ()  # the parts, beside train, whose labels tied classes learn
    balanced: bool = False

    @cached_property
    def names(self) -> list[str]:
        classes = self.sample.corpus.codebook.classes if self.tied else []
        return list(dict.fromkeys([*classes, *self.written]))

    @cached_property
    def hints(self) -> Hints:
        descriptions = descriptions_of(self.written, self.seeds)
        hints = find_hints(self.sample, self.names, self.seeds, descriptions)
        taught = np.array([name not in descriptions for name in self.names])
        if self.tied:
            taught[: self._marks.shape[1]] |= self._marks.any(0)
        check_described(hints, self.names, taught)
        return hints

    @cached_property
    def owners(self) -> Matrix:
        """[n, J] with a 1 at each piece's place in `sample.rows`."""
        places = self.sample.owners
        cells = np.ones(len(places), np.float32), (np.arange(len(places)), places)
        return sparse.csr_array(cells, (len(places), len(self.sample.rows)))

    @cached_property
    def documents(self) -> tuple[Matrix, np.ndarray]:
        """The counts of words [J, V] and the unit vectors [J, d] of `sample.rows`."""
        sample, vectors = self.sample, np.zeros((len(self.sample.rows), 0), np.float32)
        if sample.meaning is not None:
            vectors = normalize(self.owners.T @ sample.meaning)
        return (self.owners.T @ sample.pieces.counts).tocsr(), vectors

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(*self.documents, self.sample.views, self._marks.shape[1])

    @cached_property
    def lesson(self) -> Lesson:
        """Of the tied classes."""
        sample, n_classes = self.sample, self._marks.shape[1]
        return Lesson(
            sample.views,
            self.owners,
            self.scaling.inputs(*self.documents),
            sample.corpus.labelled[sample.rows],
            self._marks,
            self.hints.examples[:, :n_classes],
            self.hints.pull[:, :n_classes],
            sample.corpus.codebook.multilabel,
            self.balanced,
        )

    def memberships(self, n_themes: int, key: int) -> np.ndarray:
        """[n, n_themes] of the named themes, and then of free ones."""
        held = np.zeros_like(self.hints.pull)
        if self.tied:
            if n_themes == self._marks.shape[1]:
                return self.lesson.memberships
            held[:, : self._marks.shape[1]] = self.lesson.held
        examples, guidance = held + self.hints.examples, Guidance(held, self.hints.pull)
        n_free = n_themes - len(self.names)
        return with_free_groups(self.sample.views, examples, guidance, n_free, key)

    @cached_property
    def _marks(self) -> np.ndarray:
        """[J, C] the mean of the labels on each text's copies."""
        corpus = self.sample.corpus
        rows = taught_rows(corpus, ("train", *self.also_learned))
        marks = corpus.targets(rows)
        if not corpus.codebook.multilabel:
            marks = marks[:, None] == np.arange(len(corpus.codebook.classes))
        keys, texts = np.unique(
            corpus.content_keys[np.r_[rows, self.sample.rows]], return_inverse=True
        )
        sums = np.zeros((len(keys), marks.shape[1]), np.float32)
        np.add.at(sums, texts[: len(rows)], marks)
        means = sums / np.bincount(texts[: len(rows)], minlength=len(keys)).clip(1)[:, None]
        return means[texts[len(rows) :]].astype(np.float32)
