"""A text as the page shows it: `&amp;` is `&`, and places count UTF-16 units, as in a browser."""

import html
import re
from html.entities import html5
from typing import Any

import numpy as np

_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|\w{1,30});")


class ShownText:
    def __init__(self, written: str) -> None:
        self.text, self._length = unescaped(written), len(written)
        codes = np.frombuffer(written.encode("utf-32-le"), np.uint32)
        changes = dict.fromkeys((np.flatnonzero(codes > 0xFFFF) + 1).tolist(), 1)
        for match in _ENTITY.finditer(written):
            changes[match.end()] = len(_character(match).encode("utf-16-le")) // 2 - len(match[0])
        self._ends = sorted(changes)
        self._shifts = np.cumsum([0, *map(changes.__getitem__, self._ends)])

    def places(self, written: Any) -> np.ndarray:
        """From places in characters of the written text. Those beyond it come to its end."""
        written = np.minimum(written, self._length)
        return written + self._shifts[np.searchsorted(self._ends, written, "right")]


def unescaped(text: str) -> str:
    return _ENTITY.sub(_character, text)


def _character(match: re.Match[str]) -> str:
    return html.unescape(match[0]) if match[0][1] == "#" else html5.get(match[0][1:], match[0])
