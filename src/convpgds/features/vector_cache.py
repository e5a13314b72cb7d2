"""Vectors kept on disk, so that a second run encodes nothing again."""

import logging
import os
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from functools import cache
from typing import Any

from filelock import FileLock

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


def recall_or_make(
    keys: Sequence[bytes], make: Callable[[list[bytes]], Iterable[bytes]]
) -> dict[bytes, bytes]:
    """The vectors of all `keys`. The processes of one launch on a machine divide the making.

    Each goes round all the parts from its own, and finds that the others have made most. No
    process depends on another, so one that starts late, or is killed, costs only time.
    """
    known, (rank, n_parts) = recall(keys), local_processes()
    lacking = [key for key in dict.fromkeys(keys) if key not in known]
    for part in (number % n_parts for number in range(rank, rank + n_parts)):
        if not (own := [key for key in lacking if int.from_bytes(key) % n_parts == part]):
            continue
        with _turn_at(part) if n_parts > 1 else nullcontext():
            known |= recall(own) if n_parts > 1 else {}
            if own := [key for key in own if key not in known]:
                keep(made := dict(zip(own, make(own), strict=True)))
                known |= made
    return known


def local_processes() -> tuple[int, int]:
    """This process's place among those that torchrun or srun started here, and their number."""
    rank = os.environ.get("LOCAL_RANK") or os.environ.get("SLURM_LOCALID") or 0
    size = os.environ.get("LOCAL_WORLD_SIZE") or os.environ.get("SLURM_NTASKS_PER_NODE") or 1
    return int(rank), int(size)


def _turn_at(part: int) -> AbstractContextManager[Any]:
    with suppress(OSError):  # `recall` has said what is wrong with the cache
        return FileLock(cache_folder() / "vectors" / f"{part}.lock").acquire()
    return nullcontext()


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
