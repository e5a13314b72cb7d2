"""Applying edits. They rewrite the themes' records, and leave the model alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any

from convpgds.errors import UserError
from convpgds.themes.edits import Edits
from convpgds.themes.records import Theme, parents_of, scaled, shown, subthemes_of, total_count

Ranking = list[dict[str, Any]]


def apply_edits(themes: Sequence[Theme], edits: Edits) -> list[Theme]:
    """The edited records, by id. The shares of those that are shown sum to 1.

    A theme that loses all its subthemes to others is gone.
    """
    edited = _edited(themes, edits)
    if edits.subthemes is not None:
        owners = {other: first for first, *others in edits.merge for other in others}
        parents = parents_of(themes) | (edits.subthemes.move or {})
        subthemes = _edited([each for theme in themes for each in theme.subthemes], edits.subthemes)
        inside: dict[int, list[Theme]] = {theme.id: [] for theme in edited}
        for each in subthemes:
            inside[owners.get(parents[each.id], parents[each.id])].append(each)
        edited = [_holding(theme, inside[theme.id]) for theme in edited if inside[theme.id]]
    if not shown(edited):
        raise UserError("These edits would hide every theme.")
    total = sum(theme.share for theme in shown(edited))
    return [scaled(theme, 1 / (total or 1)) for theme in edited]


def _edited(themes: Sequence[Theme], edits: Edits) -> list[Theme]:
    """One level, merged, named and hidden."""
    edited = {theme.id: theme for theme in themes}
    names = dict(edits.names)
    for first, *others in edits.merge:
        edited[first] = _merged([edited[first], *map(edited.pop, others)])
        names.update((first, edits.names[m]) for m in others if m in edits.names)
    for number, theme in edited.items():
        hidden = number in edits.hide or (theme.hidden and number not in edits.show)
        name, named = names.get(number, theme.name), theme.named or number in names
        edited[number] = replace(theme, name=name, named=named, hidden=hidden)
    return [edited[number] for number in sorted(edited)]


def _holding(theme: Theme, subthemes: list[Theme]) -> Theme:
    """With these subthemes. If it gains or loses any text, it is described from them."""
    if not (visible := shown(subthemes)):
        raise UserError(
            f"These edits would hide every subtheme of theme {theme.id}. Hide the theme instead."
        )
    if {k for each in visible for k in each.topics} == set(theme.topics):
        return replace(theme, subthemes=subthemes)
    own: dict[str, Any] = {
        "id": theme.id,
        "name": _name_for(theme, visible),
        "named": theme.named,
        "hidden": theme.hidden,
    }
    return replace(_merged(visible), subthemes=subthemes, **own)


def _name_for(theme: Theme, visible: list[Theme]) -> str:
    """Its own; but a found name leaves with its namesake, or with most of the theme's text."""
    kept = {k for each in visible for k in each.topics}
    lost = [each for each in shown(theme.subthemes) if kept.isdisjoint(each.topics)]
    stale = any(each.name in (theme.name, *theme.name.split(" & ")) for each in lost)
    stale |= sum(each.share for each in lost) > theme.share / 2
    if theme.named or not stale:
        return theme.name
    return max(visible, key=lambda each: each.share).name


def _merged(parts: list[Theme]) -> Theme:
    """Words weigh by their theme's share. What was doubted of a part need not hold of the whole."""
    share = sum(part.share for part in parts)
    weights = [part.share / (share or 1) for part in parts]
    in_turn = chain(*zip_longest(*(part.documents for part in parts)))
    documents = list(dict.fromkeys(name for name in in_turn if name is not None))
    best_named = next((part for part in parts if part.named), parts[0])
    return replace(
        parts[0],
        name=best_named.name,
        named=best_named.named,
        share=share,
        count=total_count(parts),
        words=pooled([part.words for part in parts], weights, "word", "weight"),
        phrases=pooled([part.phrases for part in parts], [1] * len(parts), "text", "count"),
        documents=documents[: max(len(part.documents) for part in parts)],
        topics=[k for part in parts for k in part.topics],
        flags=[],
        subthemes=sorted(chain(*(part.subthemes for part in parts)), key=lambda each: each.id),
    )


def pooled(lists: list[Ranking], weights: Sequence[float], key: str, value: str) -> Ranking:
    """One list, as long as the longest, by the weighted sum of each `key`'s `value`."""
    sums: Counter[str] = Counter()
    for entries, weight in zip(lists, weights, strict=True):
        sums.update({entry[key]: entry[value] * weight for entry in entries})
    return [{key: name, value: total} for name, total in sums.most_common(max(map(len, lists)))]


def describe_edits(edits: Edits, edited: Sequence[Theme], noun: str = "Theme") -> list[str]:
    """A line for each theme, and then each subtheme, that was touched."""
    joined = {first: ", ".join(map(str, others)) for first, *others in edits.merge}
    lines, moves = [], edits.move or {}
    for theme in edited:
        changes = {
            f"took in {joined.get(theme.id)}": theme.id in joined,
            f"moved to theme {moves.get(theme.id)}": theme.id in moves,
            "named": theme.id in edits.names,
            "hidden": theme.id in edits.hide,
            "shown": theme.id in edits.show,
        }
        if done := [change for change, made in changes.items() if made]:
            lines.append(f"{noun} {theme.id} ({theme.name}): {', '.join(done)}.")
    if edits.subthemes is not None:
        lines += describe_edits(edits.subthemes, subthemes_of(edited), "Subtheme")
    return lines
