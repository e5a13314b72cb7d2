"""Keeping the working folder, where the user's data lies, out of Python's search for modules."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_SAFE_PATH = "PYTHONSAFEPATH"


@contextmanager
def without_working_folder() -> Iterator[None]:
    """Neither the block nor a Python process that starts in it imports from the working folder.

    A process starts with that folder unless the environment says otherwise, and a pool's worker
    then takes over its parent's `sys.path`. The folder stays if PYTHONPATH names it, or if this
    package is installed in it.
    """
    path, safe = sys.path, os.environ.get(_SAFE_PATH)
    named = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    if not any(map(_is_working_folder, [*named, f"{__file__}/../../.."])):
        sys.path = [entry for entry in path if not _is_working_folder(entry)]
    os.environ[_SAFE_PATH] = "1"
    try:
        yield
    finally:
        sys.path = path
        if safe is None:
            os.environ.pop(_SAFE_PATH, None)
        else:
            os.environ[_SAFE_PATH] = safe


def _is_working_folder(entry: str) -> bool:
    """Not by pathlib, whose own imports would be searched for too early."""
    with suppress(OSError):  # it may have been deleted
        return os.path.realpath(entry) == os.path.realpath(os.curdir)
    return False
