"""Vectors kept on disk, so that a second run encodes nothing again."""

import logging
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache

from convpgds.io.storage import cache_folder

MOST_BYTES = 2**30  # over a million vectors of the default encoders
_PRIVATE = 0o700  # a vector gives away much of its text
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_SIZE = """
    SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
_DROP_OLDEST = """
    DELETE FROM vectors WHERE rowid <= (SELECT (7 * min(rowid) + max(rowid)) / 8 FROM vectors)
"""


def recall(keys: Sequence[bytes]) -> dict[bytes, bytes]:
    """The vectors of those keys that are kept."""
    found: dict[bytes, bytes] = {}

    def read(database: sqlite3.Connection) -> None:
        database.execute("BEGIN")
        for key in keys:
            found.update(database.execute("SELECT key, vector FROM vectors WHERE key = ?", [key]))

    _transact(read)
    return found


def keep(vectors: Mapping[bytes, bytes]) -> None:
    """Beyond `MOST_BYTES` the oldest make room."""

    def write(database: sqlite3.Connection) -> None:
        database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", vectors.items())
        while database.execute(_SIZE).fetchone()[0] > MOST_BYTES:
            database.execute(_DROP_OLDEST)

    _transact(write)


def _transact(work: Callable[[sqlite3.Connection], None]) -> None:
    """A cache that cannot be used costs time, and never the run. A damaged one starts afresh."""
    path = cache_folder() / "vectors" / "v1.sqlite"
    try:
        path.parent.mkdir(_PRIVATE, parents=True, exist_ok=True)
        path.parent.chmod(_PRIVATE)
        with closing(sqlite3.connect(path, timeout=30)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB)")
            work(database)
    except (OSError, sqlite3.Error) as error:
        _warn_once(f"Cannot use the cache of vectors in {path.parent}: {error}.")
        if getattr(error, "sqlite_errorname", None) in _DAMAGED:
            with suppress(OSError):
                path.unlink()


@cache
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)
