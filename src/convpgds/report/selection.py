"""Which documents a page holds: the telling ones, then a random sample, while there is room."""

from collections.abc import Iterable
from itertools import chain, zip_longest

import numpy as np
import pandas as pd

from convpgds.report.scores import Outcomes
from convpgds.text import Corpus

MOST_DOCUMENTS = 3_000
MOST_CHARACTERS = 300_000  # of one document
ROOM = 2_800_000  # bytes, for all the documents
_TELLING_PART = 0.7  # of the room
FEW = 60  # documents: too few to spare any for a random sample
_RECORD_BYTES = 300
_READABLE_TOKENS = 40, 220
_OF_A_CELL = 3  # documents
_CELLS = [  # those that one click can choose; and then two
    [
        ["given", "class", "scored"],
        ["status"],
        ["subtheme"],
        *([subject, by] for subject in ("theme", "class") for by in ("time", "group", "label")),
    ],
    [["theme", "time", "group"], ["subtheme", "time"], ["subtheme", "group"], ["theme", "class"]],
]


def drawn(corpus: Corpus) -> np.ndarray:
    """Every row, in the random order that all of a page's samples share. Empty ones are last."""
    shuffled = np.random.default_rng(0).permutation(len(corpus))
    return shuffled[np.argsort(corpus.token_counts[shuffled] == 0, kind="stable")]


def fill_room(corpus: Corpus, telling: Iterable[int], bytes_a_token: int, most: int) -> np.ndarray:
    """Rows in order of their claim to a place. `bytes_a_token` is what is said of each word."""
    taken: dict[int, None] = {}
    used = 0
    for rows, part in ((telling, _TELLING_PART), (drawn(corpus)[:most].tolist(), 1)):
        for row in rows:
            if used > part * ROOM or len(taken) >= max(part * most, min(most, FEW)):
                break
            if row not in taken:
                size = len(corpus.texts[row][:MOST_CHARACTERS].encode()) + _RECORD_BYTES
                used += size + bytes_a_token * corpus.token_counts[row]
                taken[int(row)] = None
    return np.array(list(taken), np.int64)


def of_every_cell(facets: pd.DataFrame) -> list[int]:
    """The first row of `facets` in each cell, then the second of each, and so on."""
    rows = []
    for kinds in _CELLS:
        present = (facets[keys].dropna() for keys in kinds if set(keys) <= set(facets))
        turns = [own.groupby(list(own), observed=True, sort=False).cumcount() for own in present]
        for turn in range(_OF_A_CELL):
            rows += in_turn(each.index[each == turn].tolist() for each in turns)
    return rows


def in_turn(lists: Iterable[list[int]]) -> list[int]:
    """The first of each list, then the second of each, and so on."""
    return [row for row in chain(*zip_longest(*lists)) if row is not None]


def rows_named(corpus: Corpus, ids: Iterable[str]) -> dict[str, list[int]]:
    """Documents may share an id."""
    found: dict[str, list[int]] = {str(name): [] for name in ids}
    for row, name in enumerate(corpus.ids):
        if name in found:
            found[name].append(row)
    return found


def right_and_wrong(corpus: Corpus, pool: np.ndarray, outcomes: Outcomes, n: int) -> list[int]:
    """A random few of a readable length, taking the classes in turn. Up to a quarter are wrong."""
    lengths = corpus.token_counts[pool]
    table = pd.DataFrame({"row": pool, "awkward": abs(lengths - lengths.clip(*_READABLE_TOKENS))})
    table["wrong"], table["class"] = outcomes.wrong(), outcomes.predicted.argmax(1)
    table = table[lengths > 0].sample(frac=1, random_state=0).sort_values("awkward", kind="stable")
    table["turn"] = table.groupby(["wrong", "class"]).cumcount()
    table = table.sort_values("turn", kind="stable")
    right, wrong = (table["row"][table["wrong"] == flag].tolist() for flag in (False, True))
    wrong = wrong[: max(n // 4, n - len(right))]
    return right[: n - len(wrong)] + wrong
