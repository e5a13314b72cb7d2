"""Which theme and subtheme each document counts for, and so how large each is."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from convpgds.model.state import Globals
from convpgds.themes.records import Theme, parents_of, shown, subthemes_of
from convpgds.themes.shares import heaviest, to_shares, tokens_by


class Placed(NamedTuple):
    """Documents at one level."""

    themes: list[Theme]  # those that are shown
    shares: np.ndarray  # [n, themes] NaN for a document with no subject
    heaviest: np.ndarray  # [n] a column, or -1


def place(tokens: np.ndarray, themes: Sequence[Theme], model: Globals) -> tuple[Placed, Placed]:
    """From `document_themes` [n, M]: among the themes, and among their subthemes.

    A document's heaviest subtheme is the heaviest inside its heaviest theme.
    """
    themes, subthemes = shown(themes), shown(subthemes_of(themes))
    shares, finer = (to_shares(tokens_by(each, tokens, model)) for each in (themes, subthemes))
    first, inside = heaviest(shares), np.full(len(tokens), -1)
    if subthemes:
        parents, ids = parents_of(themes), np.array([theme.id for theme in themes])
        inside = heaviest(finer * (ids[first, None] == [parents[s.id] for s in subthemes]))
    return Placed(themes, shares, first), Placed(subthemes, finer, inside)


def with_sizes(
    themes: Sequence[Theme], model: Globals, blocks: Iterable[np.ndarray]
) -> list[Theme]:
    """With the shares and counts of the documents in `blocks` of `document_themes` [n, M].

    What is hidden gets the size that it would have if all were shown, beside what is shown now.
    """
    visible = _Tally(themes, model)
    revealed = [_revealed(theme) for theme in themes]
    whole = visible if revealed == list(themes) else _Tally(revealed, model)
    for tokens in blocks:
        for tally in {visible, whole}:
            tally.add(tokens)

    def sized(theme: Theme, level: int) -> Theme:
        tally = visible if (level, theme.id) in visible.sums else whole
        total = sum(tally.sums[key] for key in visible.sums if key[0] == level)
        return replace(
            theme,
            share=tally.sums[level, theme.id] / total,
            count=tally.counts[level, theme.id],
            subthemes=[sized(each, 1) for each in theme.subthemes],
        )

    return [sized(theme, 0) for theme in themes]


class _Tally:
    """Sums of shares, and counts of documents, by level and id."""

    def __init__(self, themes: Sequence[Theme], model: Globals) -> None:
        self._themes, self._model = themes, model
        levels = shown(themes), shown(subthemes_of(themes))
        keys = [(level, theme.id) for level, own in enumerate(levels) for theme in own]
        self.sums, self.counts = dict.fromkeys(keys, 1e-12), dict.fromkeys(keys, 0)

    def add(self, tokens: np.ndarray) -> None:
        for level, (themes, shares, first) in enumerate(place(tokens, self._themes, self._model)):
            sums = np.nansum(shares, 0, float).tolist()
            counts = np.bincount(first[first >= 0], minlength=len(themes)).tolist()
            for theme, share, count in zip(themes, sums, counts, strict=True):
                self.sums[level, theme.id] += share
                self.counts[level, theme.id] += count


def _revealed(theme: Theme) -> Theme:
    lacking = [k for each in theme.subthemes if each.hidden for k in each.topics]
    subthemes = [_revealed(each) for each in theme.subthemes]
    return replace(theme, hidden=False, topics=theme.topics + lacking, subthemes=subthemes)
