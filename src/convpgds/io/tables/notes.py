"""What a reader left out or doubts, gathered so that a million faults make one line."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from convpgds.errors import printable

T = TypeVar("T")

_ROWS_NAMED = 5

log = logging.getLogger(__name__)


class Notes:
    """Pass one to a reader, and look at it once the rows have run out."""

    def __init__(self) -> None:
        self.dropped: Counter[str] = Counter()  # by kind, such as "blank_rows"
        self.columns: dict[str, None] = {}  # the names in the headers that were met, in order
        self._counts: Counter[str] = Counter()
        self._rows: dict[str, list[int]] = defaultdict(list)

    def warn(self, message: str, row: int | None = None) -> None:
        """`message` names the cause and the remedy. Rows with the same one are listed together."""
        self._counts[message] += 1
        if row is not None and len(self._rows[message]) < _ROWS_NAMED:
            self._rows[message].append(row)

    def skip(self, rows: Iterable[T], n: int) -> Iterator[T]:
        """`rows` without the first n, which the user asked to skip."""
        rows = iter(rows)
        for _ in islice(rows, n):
            self.dropped["first_rows"] += 1
        return rows

    @property
    def warnings(self) -> list[str]:
        return [printable(self._where(message) + message) for message in self._counts]

    def _where(self, message: str) -> str:
        rows, n = self._rows[message], self._counts[message]
        more = f" and {n - len(rows):,} more" if n > len(rows) else ""
        return f"row{'s' * (n > 1)} {', '.join(map(str, rows))}{more}: " if rows else ""


@contextmanager
def noting(notes: Notes | None) -> Iterator[Notes]:
    """The caller's notes; or else new ones, whose warnings are logged at the end."""
    yield (kept := Notes() if notes is None else notes)
    for warning in kept.warnings if notes is None else ():
        log.warning("Warning: %s", warning)
