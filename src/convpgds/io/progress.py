"""What a run is doing, from its first second."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

_SAID: ContextVar[set[str] | None] = ContextVar("stages", default=None)


@contextmanager
def showing_stages(shown: bool) -> Iterator[None]:
    """Stages show only within this."""
    token = _SAID.set(set() if shown else None)
    try:
        yield
    finally:
        _SAID.reset(token)


@contextmanager
def stage(title: str) -> Iterator[None]:
    """A line with a clock, which a terminal erases afterwards; a log gets the title once."""
    said, over = _SAID.get(), threading.Event()
    if said is None or not sys.stderr.isatty():
        if said is not None and title not in said:
            said.add(title)
            print(title)
        yield
        return

    def tick() -> None:
        while not over.wait(0.5):
            line.refresh()

    with tqdm(desc=title, bar_format="{desc} {elapsed}", leave=False) as line:
        (clock := threading.Thread(target=tick, daemon=True)).start()
        try:
            yield
        finally:
            over.set()
            clock.join()
