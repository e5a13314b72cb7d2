"""The user's edits to themes and subthemes, as people write them. `editing.py` applies them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from convpgds.errors import UserError
from convpgds.themes.records import Theme, subthemes_of

MAX_NAME = 200  # characters

_SHARED_KEYS = "names", "merge", "hide", "show"
_ALIASES = {"name": "names", "rename": "names", "subtheme": "subthemes"}
_ID = re.compile(r"(?:(?:sub)?theme[ _]?)?(\d{1,9})", re.IGNORECASE)
_EXAMPLES = "`names: {3: Tariffs}`, `merge: [[3, 7]]`, `hide: [5]` or `show: [5]`"
_IDS_LISTED = 40


class Edits(NamedTuple):
    """Of one level, by id, as the themes are before the edit."""

    names: dict[int, str]
    merge: list[list[int]]  # the first of each list takes in the others
    hide: list[int]
    show: list[int]
    subthemes: "Edits | None" = None
    move: dict[int, int] | None = None  # of subthemes: the theme that each goes to


def parse_edits(given: Any, themes: Sequence[Theme]) -> Edits:
    """From a mapping such as a YAML file holds. A theme is given by its id, or by its name."""
    parts, finder = _parts(given, "subthemes", ""), _Finder(themes, "theme")
    edits = _level(parts, finder)
    if "subthemes" not in parts:
        return edits
    if not (subthemes := subthemes_of(themes)):
        raise UserError("The edits have `subthemes`, but this model has none.")
    parts, finer = (
        _parts(parts["subthemes"], "move", " of subthemes"),
        _Finder(subthemes, "subtheme"),
    )
    inner = _level(parts, finer)._replace(move=_moves(parts.get("move", {}), finer, finder))
    for first, *others in inner.merge:
        if lost := set(others) & set(inner.move or ()):
            raise UserError(f"Subtheme {min(lost)} merges into {first}, so move {first}.")
    return edits._replace(subthemes=inner)


def _parts(given: Any, own_key: str, whose: str) -> dict[str, Any]:
    if not isinstance(given, Mapping) or not any(map(_is_given, given.values())):
        raise UserError(f"There are no edits{whose}. Write lines such as {_EXAMPLES}.")
    parts: dict[str, Any] = {}
    for written, value in given.items():
        key, keys = (
            _ALIASES.get(str(written).lower(), str(written).lower()),
            (*_SHARED_KEYS, own_key),
        )
        if key not in keys:
            under = "names" if _ID.fullmatch(key) else "subthemes" if key == "move" else ""
            hint = under and f" Indent it under `{under}:`."
            raise UserError(f"{written!r} is no edit{whose}; choose from {', '.join(keys)}.{hint}")
        if key in parts:
            raise UserError(f"The edits{whose} give {key} twice.")
        if _is_given(value):
            parts[key] = value
    return parts


def _level(parts: dict[str, Any], finder: "_Finder") -> Edits:
    hide, show = (finder.several(parts.get(key, []), key) for key in ("hide", "show"))
    names, merges = _names(parts.get("names", {}), finder), _merges(parts.get("merge", []), finder)
    _check_together(edits := Edits(names, merges, hide, show), finder.noun)
    return edits


def find_themes(given: int | str, themes: Sequence[Theme]) -> list[int]:
    """The id of the theme with this id, or else of each with this name."""
    return _Finder(themes, "theme").every(given)


def _is_given(value: Any) -> bool:
    return value is not None and not (isinstance(value, str) and value in ("", "null", "~"))


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


class _Finder:
    def __init__(self, themes: Sequence[Theme], noun: str) -> None:
        self.noun = noun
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
        fault = f"the name of several {self.noun}s" if found else f"no {self.noun}'s id or name"
        text, known = str(value).strip()[:MAX_NAME], [*map(str, found or self._ids)]
        ids = ", ".join(known) if len(known) <= _IDS_LISTED else "in themes.json"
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
                f"The name of {finder.noun} {number} must be text of 1 to {MAX_NAME} characters. "
                "Quote one that starts with a symbol, or that holds a comma or a colon."
            )
        if names.setdefault(number, name) != name:
            raise UserError(f"{finder.noun.title()} {number} is named twice.")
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


def _moves(value: Any, subthemes: _Finder, themes: _Finder) -> dict[int, int]:
    if (entries := _entries(value)) is None:
        raise UserError("move needs a line for each subtheme and its new theme, such as `12: 3`.")
    moves: dict[int, int] = {}
    for subtheme, theme in entries:
        number, target = subthemes.one(subtheme, "move"), themes.one(theme, "move")
        if moves.setdefault(number, target) != target:
            raise UserError(f"Subtheme {number} is moved twice.")
    return moves


def _check_together(edits: Edits, noun: str) -> None:
    for theme, times in Counter(chain(*edits.merge)).items():
        if times > 1:
            raise UserError(f"{noun.title()} {theme} is in two merges; put them all in one list.")
    if both := set(edits.hide) & set(edits.show):
        raise UserError(f"{noun.title()} {min(both)} is under both hide and show.")
    for first, *others in edits.merge:
        if len({edits.names[m] for m in (first, *others) if m in edits.names}) > 1:
            raise UserError(f"The {noun}s that merge into {first} are given different names.")
        if lost := set(others) & {*edits.hide, *edits.show}:
            raise UserError(
                f"{noun.title()} {min(lost)} merges into {first}, so hide or show {first}."
            )
