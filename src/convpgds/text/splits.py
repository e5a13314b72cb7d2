"""Seeded, stratified choice of the train, validation and test parts, and of the labels in use."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from convpgds.text.document import PARTS
from convpgds.text.settings import DataSettings
from convpgds.text.store import UNASSIGNED, Store

SCARCE_LABEL_SHARE = 0.2
"""Of the labels, at least this share goes to validation when most documents have none."""
MAX_HELD_OUT_TEST = 10_000
MAX_UNLABELLED_TEST = 2_000
MIN_DIFFERENT_TEXTS = 10
"""With fewer, keeping copies in one part would leave next to nothing to learn from or score."""

_UNLABELLED = -1
_NONE = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Split:
    train: np.ndarray  # ascending document indices
    validation: np.ndarray
    test: np.ndarray
    labelled: np.ndarray  # bool [J]; false also where a label is withheld


def choose_split(store: Store, settings: DataSettings, seed: int) -> Split:
    """The test part is drawn first, so `data.documents` and `data.labelled` never change it.

    Copies of a text go to one part, so that no score rewards learning by heart.
    """
    sampler = _Sampler(_strata(store), _groups(store, settings), np.random.default_rng(seed))
    lengths, parts = np.diff(store.token_offsets), store["parts"]
    usable = lengths >= max(settings.min_tokens, 1)
    given_train, given_validation, given_test = (parts == i for i in range(len(PARTS)))
    train = np.flatnonzero(usable & (given_train | (parts == UNASSIGNED)))
    validation = np.flatnonzero(usable & given_validation)
    test = np.flatnonzero(given_test & (lengths >= settings.min_tokens))

    if (parts == UNASSIGNED).all():
        share = settings.test_share
        test = sampler.with_copies(train, share, lambda pool: _held_out_test(sampler, pool, share))
        train = np.setdiff1d(train, test, assume_unique=True)
    test = sampler.thin(test, settings.test_documents)
    validation = sampler.thin(validation, settings.validation_documents)
    train = sampler.thin(train, settings.documents)

    if settings.labelled is not None:
        n_train_labels = len(sampler.by_label(train)[0])
        n_kept = max(
            round(SCARCE_LABEL_SHARE * settings.labelled), settings.labelled - n_train_labels
        )
        kept = sampler.keep(sampler.by_label(validation)[0], n_kept)
        kept = np.r_[kept, sampler.keep(sampler.by_label(train)[0], settings.labelled - len(kept))]
        sampler.strata[~np.isin(np.arange(len(store)), np.r_[kept, test])] = _UNLABELLED
    if not given_validation.any():
        choose = partial(_held_out_validation, sampler, settings=settings)
        most = settings.validation_documents
        validation = sampler.with_copies(train, settings.validation_share, choose, most)
        train = np.setdiff1d(train, validation, assume_unique=True)
    return Split(train, validation, test, sampler.strata != _UNLABELLED)


def _groups(store: Store, settings: DataSettings) -> np.ndarray:
    """[J] equal for documents that must share a part."""
    together = settings.rules > 1 and len(np.unique(store.originals)) >= MIN_DIFFERENT_TEXTS
    return store.originals if together else np.arange(len(store))


def _strata(store: Store) -> np.ndarray:
    """[J] each document's rarest label. Having no label, and being unlabelled, are two more."""
    labels, offsets = store["labels"], store["label_offsets"]
    rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))
    strata = np.where(store["labelled"], len(rarity), _UNLABELLED)
    np.minimum.at(strata, np.repeat(np.arange(len(store)), np.diff(offsets)), rarity[labels])
    return strata


@dataclass(frozen=True, eq=False)
class _Sampler:
    strata: np.ndarray
    groups: np.ndarray
    random: np.random.Generator

    def with_copies(
        self,
        pool: np.ndarray,
        share: float,
        choose: Callable[[np.ndarray], np.ndarray],
        most: float = math.inf,
    ) -> np.ndarray:
        """What `choose` picks among one document of each text, and the copies of those.

        A text so common that it would fill the part alone is not on offer.
        """
        ordered = np.concatenate(self.by_label(pool))  # so that a labelled copy stands for the rest
        _, first, sizes = np.unique(self.groups[ordered], return_index=True, return_counts=True)
        if len(first) == len(pool):
            return choose(pool)
        offered = np.sort(ordered[first[sizes <= max(share * len(pool), np.median(sizes))]])
        chosen = self.random.permutation(self.groups[choose(offered)])
        totals = np.cumsum(np.bincount(self.groups[pool])[chosen])
        return pool[np.isin(self.groups[pool], chosen[totals <= most])]

    def by_label(self, pool: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The labelled documents of `pool`, and the others."""
        known = self.strata[pool] != _UNLABELLED
        return pool[known], pool[~known]

    def hold_out(self, pool: np.ndarray, n: int) -> np.ndarray:
        """Up to n documents, classes in proportion, but never the last one of a class."""
        keys, ranks, sizes = self._keys(pool)
        spare = ranks < sizes - 1
        return np.sort(pool[spare][np.argsort(keys[spare], kind="stable")[:n]])

    def keep(self, pool: np.ndarray, n: int) -> np.ndarray:
        """Up to n documents, classes in proportion, and one of every class if that costs little."""
        keys, ranks, _ = self._keys(pool)
        if n >= 5 * np.count_nonzero(ranks == 0):
            keys[ranks == 0] = -1
        return np.sort(pool[np.argsort(keys, kind="stable")[:n]])

    def thin(self, pool: np.ndarray, n: int | None) -> np.ndarray:
        """At most n documents. Scarce labels are kept first, in up to half of the places."""
        if n is None or len(pool) <= n:
            return pool
        labelled, unlabelled = self.by_label(pool)
        kept = self.keep(labelled, max(math.ceil(n * len(labelled) / len(pool)), n // 2))
        return np.union1d(kept, self.keep(unlabelled, n - len(kept)))

    def _keys(self, pool: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Keys that spread each class evenly over 0..1 in a random order; ranks; class sizes."""
        _, classes, sizes = np.unique(self.strata[pool], return_inverse=True, return_counts=True)
        order = np.lexsort((self.random.random(len(pool)), classes))
        ranks = np.empty(len(pool), np.int64)
        ranks[order] = np.arange(len(pool)) - (np.cumsum(sizes) - sizes)[classes[order]]
        phases = self.random.random(len(sizes))
        return (ranks + phases[classes]) / sizes[classes], ranks, sizes[classes]


def _portion(share: float, pool: np.ndarray, most: int) -> int:
    """At least one document of a positive share."""
    return min(max(round(share * len(pool)), share > 0), most)


def _held_out_test(sampler: _Sampler, pool: np.ndarray, share: float) -> np.ndarray:
    if share == 1:
        return pool
    labelled, unlabelled = sampler.by_label(pool)
    return np.union1d(
        sampler.hold_out(labelled, _portion(share, labelled, MAX_HELD_OUT_TEST)),
        sampler.hold_out(unlabelled, _portion(share, unlabelled, MAX_UNLABELLED_TEST)),
    )


def _held_out_validation(sampler: _Sampler, pool: np.ndarray, settings: DataSettings) -> np.ndarray:
    share, most = settings.validation_share, settings.validation_documents
    if share == 0:
        return _NONE
    labelled, unlabelled = sampler.by_label(pool)
    label_share = max(share, SCARCE_LABEL_SHARE) if len(labelled) < len(unlabelled) else share
    chosen = sampler.hold_out(labelled, _portion(label_share, labelled, most))
    room = _portion(share, unlabelled, most - len(chosen))
    return np.union1d(chosen, sampler.hold_out(unlabelled, room))
