"""The time and memory of whole processes, with any workers that they start."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from convpgds.io.storage import cache_folder


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float  # the peak of resident memory, mapped files included

    def cells(self) -> list[str]:
        return [f"{self.seconds:.1f}", f"{self.cpu_seconds:.1f}", f"{self.gigabytes:.2f}"]


COST_HEADER = "Seconds", "CPU seconds", "Peak GB"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory() as name:
        yield Path(name)


@contextmanager
def fresh_cache(compiled: bool = True) -> Iterator[Path]:
    """With no prepared corpus and no vector; if `compiled`, with this machine's kernels."""
    with scratch_folder() as cache:
        for name in ("numba", "cuda") if compiled else ():
            (kernels := cache_folder().resolve() / name).mkdir(parents=True, exist_ok=True)
            (cache / name).symlink_to(kernels)
        yield cache


def run_python(folder: Path, *arguments: object, cache: Path | None = None) -> Cost:
    """Run Python in `folder`, with a `fresh_cache` unless one is given."""
    command = [sys.executable, *map(str, arguments)]
    with nullcontext(cache) if cache else fresh_cache() as cache:
        environment = os.environ | {"CONVPGDS_CACHE": str(cache)}
        started, used = time.perf_counter(), _cpu_seconds()
        process = psutil.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        peak = _peak_memory(process)
        cost = Cost(time.perf_counter() - started, _cpu_seconds() - used, peak / 1e9)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return cost


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _peak_memory(process: psutil.Popen) -> int:
    """Resident bytes of the process and its workers together, sampled until it ends."""
    peak = 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.2)
    return peak
