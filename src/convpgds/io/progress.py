"""What a run is doing and how long it has left, from its first second."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from tqdm import tqdm

STAGES = {
    "loading": "Loading libraries",
    "reading": "Reading the documents",
    "starting": "Finding a start",
    "compiling": "Compiling kernels, once for this machine",
    "training": "Training",
    "describing": "Describing what was learned",
    "writing": "Writing the results",
}
_TRUST = 10.0  # seconds of work after which this machine's pace counts as much as the usual one


@dataclass
class Countdown:
    """The stages' usual seconds, scaled by how this machine has done on those that are over."""

    usual: dict[str, float] = field(default_factory=dict)
    spent: dict[str, float] = field(default_factory=dict)

    def left(self, name: str, elapsed: float) -> float:
        """Seconds until the run ends, `elapsed` seconds into the stage `name`."""
        over = [each for each in self.spent if each != name and each in self.usual]
        spent, usual = (sum(times[each] for each in over) for times in (self.spent, self.usual))
        pace, later = (spent + _TRUST) / (usual + _TRUST), [*STAGES][[*STAGES].index(name) + 1 :]
        own = pace * self.usual.get(name, 0) - self.spent.get(name, 0) - elapsed
        return max(own, 1) + pace * sum(self.usual.get(each, 0) for each in later)

    def line(self, name: str, elapsed: float) -> str:
        left = self.left(name, elapsed)
        words = f"{left:.0f} s" if left < 100 else f"{left / 60:.0f} min"
        return f"{STAGES[name]} (about {words} left)"


_COUNTDOWN: ContextVar[Countdown | None] = ContextVar("countdown", default=None)


@contextmanager
def counting_down(shown: bool) -> Iterator[None]:
    """Stages show only within this. An inner one goes on with the outer one's count."""
    token = _COUNTDOWN.set((_COUNTDOWN.get() or Countdown()) if shown else None)
    try:
        yield
    finally:
        _COUNTDOWN.reset(token)


def expect(usual: dict[str, float]) -> None:
    """Revise the seconds that stages usually take."""
    if countdown := _COUNTDOWN.get():
        countdown.usual |= usual


@contextmanager
def stage(name: str, shown: bool = True) -> Iterator[None]:
    """A line that a terminal redraws and then erases; a log gets it once. Print nothing within."""
    countdown, began, over = _COUNTDOWN.get(), time.monotonic(), threading.Event()
    if countdown is None:
        yield
        return

    def redraw() -> None:
        with tqdm(desc=countdown.line(name, 0), bar_format="{desc} {elapsed}", leave=False) as bar:
            while not over.wait(0.5):
                bar.set_description_str(countdown.line(name, time.monotonic() - began))

    drawing = threading.Thread(target=redraw, daemon=True)
    if shown and sys.stderr.isatty():
        drawing.start()
    elif shown and name not in countdown.spent:
        print(countdown.line(name, 0))
    try:
        yield
    finally:
        over.set()
        if drawing.ident is not None:
            drawing.join()
        countdown.spent[name] = countdown.spent.get(name, 0) + time.monotonic() - began
