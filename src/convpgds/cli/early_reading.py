"""Preparing a corpus on a spare core while a command is still importing its libraries."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL, Popen

from convpgds.config.schema import from_plain, to_plain
from convpgds.io.subprocesses import without_working_folder
from convpgds.text.settings import DataSettings

SIZES = range(200_000, 10_000_000)
"""Bytes. A smaller file is read in no time, and a larger would hold up a command's refusals."""


@contextmanager
def reading_early(settings: DataSettings) -> Iterator[None]:
    """Fill the cache during the block. A failure is left for `prepare` to meet and explain."""
    if (reader := _start_reader(settings)) is None:
        yield
        return
    with reader:
        try:
            yield
            reader.wait()
        finally:
            reader.terminate()


def _start_reader(settings: DataSettings) -> Popen[bytes] | None:
    path = Path(settings.path or "").expanduser()
    if settings.workers == 1 or not path.is_file() or path.stat().st_size not in SIZES:
        return None
    command = [sys.executable, "-m", __name__, json.dumps(to_plain(settings))]
    try:
        with without_working_folder():
            return Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
    except OSError:  # such as a list of stop words too long for a command line
        return None


if __name__ == "__main__":
    from convpgds.text.cache import cached_store

    given = from_plain(DataSettings, json.loads(sys.argv[1]))
    cached_store(given, given.tokenizer)
