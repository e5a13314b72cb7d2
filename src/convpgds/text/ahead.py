"""Preparing a corpus on a spare core while a command is still importing its libraries."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from convpgds.text.cache import cached_store
from convpgds.text.settings import DataSettings
from convpgds.text.workers import worker_pool

SIZES = range(200_000, 10_000_000)
"""Bytes. A smaller file is read in no time, and a larger would outlast the imports."""


@contextmanager
def reading_ahead(settings: DataSettings) -> Iterator[None]:
    """Fill the cache during the block. A failure is left for `prepare` to meet and explain."""
    path = Path(settings.path or "")
    if settings.workers == 1 or not path.is_file() or path.stat().st_size not in SIZES:
        yield
        return
    with worker_pool(1) as pool:
        pool.submit(_fill_cache, replace(settings, workers=1))
        yield


def _fill_cache(settings: DataSettings) -> None:
    cached_store(settings, settings.tokenizer)
