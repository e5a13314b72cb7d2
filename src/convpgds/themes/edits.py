"""Naming, merging and hiding themes. An edit rewrites their records, and leaves the model alone."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from convpgds.errors import UserError
from convpgds.themes.records import Theme

MAX_NAME = 200  # characters

Ranking = list[dict[str, Any]]

_KEYS = {"names": "names", "name": "names", "rename": "names"}
_KEYS |= {key: key for key in ("merge", "hide", "show")}
_ID = re.compile(r"(?:theme[ _]?)?(\d{1,9})", re.IGNORECASE)
_EXAMPLES = "`names: {3: Tariffs}`, `merge: [[3, 7]]`, `hide: [5]` or `show: [5]`"


class Edits(NamedTuple):
    """By id, as the themes are before the edit."""

    names: dict[int, str]
    merge: list[list[int]]  # the first of each list takes in the others
    hide: list[int]
    show: list[int]


def parse_edits(given: Any, themes: Sequence[Theme]) -> Edits:
    """From a mapping such as a YAML file holds. A theme is given by its id, or by its name."""
    if not isinstance(given, Mapping) or not any(map(_is_given, given.values())):
        raise UserError(f"There are no edits. Write lines such as {_EXAMPLES}.")
    parts: dict[str, Any] = {}
    for written, value in given.items():
        if (key := _KEYS.get(str(written).lower())) is None:
            hint = " Indent it under `names:`." if _ID.fullmatch(str(written)) else ""
            raise UserError(f"{written!r} is no edit; choose from names, merge, hide, show.{hint}")
        if key in parts:
            raise UserError(f"The edits give {key} twice.")
        if _is_given(value):
            parts[key] = value
    finder = _Finder(themes)
    edits = Edits(
        _names(parts.get("names", {}), finder),
        _merges(parts.get("merge", []), finder),
        *(finder.several(parts.get(key, []), key) for key in ("hide", "show")),
    )
    _check_together(edits)
    return edits


def find_themes(given: int | str, themes: Sequence[Theme]) -> list[int]:
    """The id of the theme with this id, or else of each with this name."""
    return _Finder(themes).every(given)


def _is_given(value: Any) -> bool:
    return value is not None and not (isinstance(value, str) and value in ("", "null", "~"))


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


class _Finder:
    def __init__(self, themes: Sequence[Theme]) -> None:
        self._ids = dict.fromkeys(theme.id for theme in themes)
        self._named: dict[str, list[int]] = {}
        for theme in themes:
            self._named.setdefault(theme.name.casefold(), []).append(theme.id)

    def every(self, value: Any) -> list[int]:
        text = str(value).strip()
        if (match := _ID.fullmatch(text)) and int(match[1]) in self._ids:
            return [int(match[1])]
        return self._named.get(text.casefold(), [])

    def one(self, value: Any, key: str) -> int:
        if len(found := self.every(value)) == 1:
            return found[0]
        fault = "the name of several themes" if found else "no theme's id or name"
        text, ids = str(value).strip()[:MAX_NAME], ", ".join(map(str, found or self._ids))
        raise UserError(f"{key} has {text!r}, which is {fault}. The ids are {ids}.")

    def several(self, value: Any, key: str) -> list[int]:
        """A list; one theme; or ids with commas, spaces or plus signs between."""
        if _is_list(value):
            return list(dict.fromkeys(m for item in value for m in self.several(item, key)))
        if isinstance(value, str) and re.fullmatch(r"\d[\d\s,;+]*", value):
            return [self.one(number, key) for number in dict.fromkeys(re.findall(r"\d+", value))]
        return [self.one(value, key)]


def _entries(value: Any) -> list[tuple[Any, Any]] | None:
    """The items of a mapping, or of a list of them."""
    parts = value if isinstance(value, list | tuple) else [value]
    if all(isinstance(part, Mapping) for part in parts):
        return [entry for part in parts for entry in part.items()]
    return None


def _names(value: Any, finder: _Finder) -> dict[int, str]:
    if (entries := _entries(value)) is None:
        raise UserError("names needs a line for each theme, such as `3: Tariffs`, with the space.")
    names: dict[int, str] = {}
    for theme, written in entries:
        number = finder.one(theme, "names")
        name = " ".join(str(written).split()) if isinstance(written, str | int) else ""
        if not 0 < len(name) <= MAX_NAME:
            raise UserError(
                f"The name of theme {number} must be text of 1 to {MAX_NAME} characters. Quote one "
                "that starts with a symbol, or that holds a comma or a colon."
            )
        if names.setdefault(number, name) != name:
            raise UserError(f"Theme {number} is named twice.")
    return names


def _merges(value: Any, finder: _Finder) -> list[list[int]]:
    """Lists of themes; one such list; or a mapping from a theme to those that join it."""
    if (entries := _entries(value)) is not None:
        merges = [finder.several(entry, "merge") for entry in entries]
    else:
        merges = [finder.several(item, "merge") for item in (value if _is_list(value) else [value])]
        if all(len(merge) == 1 for merge in merges):
            merges = [finder.several(merges, "merge")]
    if short := [merge for merge in merges if len(merge) < 2]:
        raise UserError(f"merge has {short[0]}, but each of its lists needs two themes or more.")
    return merges


def _check_together(edits: Edits) -> None:
    for theme, times in Counter(chain(*edits.merge)).items():
        if times > 1:
            raise UserError(f"Theme {theme} is in two merges; put them all in one list.")
    if both := set(edits.hide) & set(edits.show):
        raise UserError(f"Theme {min(both)} is under both hide and show.")
    for first, *others in edits.merge:
        if len({edits.names[m] for m in (first, *others) if m in edits.names}) > 1:
            raise UserError(f"The themes that merge into {first} are given different names.")
        if lost := set(others) & {*edits.hide, *edits.show}:
            raise UserError(f"Theme {min(lost)} merges into {first}, so hide or show {first}.")


def apply_edits(themes: Sequence[Theme], edits: Edits) -> list[Theme]:
    """The edited records, by id. The shares of those that are shown sum to 1."""
    edited = {theme.id: theme for theme in themes}
    names = dict(edits.names)
    for first, *others in edits.merge:
        edited[first] = _merged([edited[first], *map(edited.pop, others)])
        names.update((first, edits.names[m]) for m in others if m in edits.names)
    for number, theme in edited.items():
        hidden = number in edits.hide or (theme.hidden and number not in edits.show)
        name, named = names.get(number, theme.name), theme.named or number in names
        edited[number] = replace(theme, name=name, named=named, hidden=hidden)
    if not (shown := [theme.share for theme in edited.values() if not theme.hidden]):
        raise UserError("These edits would hide every theme.")
    return [replace(t, share=t.share / (sum(shown) or 1)) for _, t in sorted(edited.items())]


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
        words=pooled([part.words for part in parts], weights, "word", "weight"),
        phrases=pooled([part.phrases for part in parts], [1] * len(parts), "text", "count"),
        documents=documents[: max(len(part.documents) for part in parts)],
        topics=[k for part in parts for k in part.topics],
        flags=[],
    )


def pooled(lists: list[Ranking], weights: Sequence[float], key: str, value: str) -> Ranking:
    """One list, as long as the longest, by the weighted sum of each `key`'s `value`."""
    sums: Counter[str] = Counter()
    for entries, weight in zip(lists, weights, strict=True):
        sums.update({entry[key]: entry[value] * weight for entry in entries})
    return [{key: name, value: total} for name, total in sums.most_common(max(map(len, lists)))]


def describe_edits(edits: Edits, edited: Sequence[Theme]) -> list[str]:
    """A line for each theme that was touched."""
    joined = {first: ", ".join(map(str, others)) for first, *others in edits.merge}
    lines = []
    for theme in edited:
        changes = {
            f"took in {joined.get(theme.id)}": theme.id in joined,
            "named": theme.id in edits.names,
            "hidden": theme.id in edits.hide,
            "shown": theme.id in edits.show,
        }
        if done := [change for change, made in changes.items() if made]:
            lines.append(f"Theme {theme.id} ({theme.name}): {', '.join(done)}.")
    return lines
