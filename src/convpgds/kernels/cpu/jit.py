"""Numba decorators that share one set of options, and a cache that cannot go stale."""

import inspect
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import cache, partial, wraps
from hashlib import blake2b
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import torch

from convpgds.io.storage import cache_folder
from convpgds.kernels import records

# All of fast-math except its assumption that NaN and infinity never occur: they must propagate.
_njit: Any = partial(
    numba.njit,
    fastmath={"reassoc", "contract", "arcp", "nsz"},
    error_model="numpy",
    no_cfunc_wrapper=True,
)


def inline(function: Callable[..., Any]) -> Any:
    """A small helper that LLVM must inline, so that the loop around it can be vectorised."""
    return _njit(forceinline=True)(function)


def helper(function: Callable[..., Any]) -> Any:
    """`inline`, for compiled callers alone. Code to unpack Python's tuples is slow to compile."""
    return _njit(forceinline=True, no_cpython_wrapper=True)(function)


def inner(function: Callable[..., Any]) -> Any:
    """A function that allocates, for compiled callers alone."""
    return _njit(no_cpython_wrapper=True)(function)


def serial(function: Callable[..., Any]) -> Any:
    return _cached(_njit(nogil=True)(function))


def leaf(function: Callable[..., Any]) -> Any:
    """A hot function that allocates nothing, and so can skip counting references to its views.

    A view that it returns is not counted either, so a caller that counts would free it twice.
    """
    return _njit(_nrt=False, no_cpython_wrapper=True)(function)


def threaded(function: Callable[..., Any]) -> Any:
    """A function whose `prange` loops, and nothing else, run on Numba's threads.

    Python may call it from several threads at once, and in a forked child.
    """
    others = (
        "comprehension",
        "reduction",
        "inplace_binop",
        "setitem",
        "numpy",
        "stencil",
        "fusion",
    )
    parallel = {"prange": True} | dict.fromkeys(others, False)
    pooled = _cached(_njit(parallel=numba.core.cpu.ParallelOptions(parallel))(function))
    twin = FunctionType(function.__code__, function.__globals__, argdefs=function.__defaults__)
    twin.__qualname__ += "_alone"  # Numba's cache goes by name, whatever the options
    alone = serial(twin)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        if _Pool.lost:
            return alone(*arguments)
        with nullcontext() if _Pool.layer() in ("omp", "tbb") else _Pool.lock:
            return pooled(*arguments)

    return call


def in_lanes(function: Callable[..., None]) -> Any:
    """`function(lane, lanes, ...)` for each lane between the bounds `lanes`, in Python's threads.

    It is for long kernels, since Numba compiles the body of a `prange` three times more.
    """
    compiled = serial(function)

    @wraps(function)
    def call(lanes: Any, *arguments: Any) -> None:
        pool, others = _lane_threads(os.getpid()), range(1, len(lanes) - 1)
        running = [pool.submit(compiled, lane, lanes, *arguments) for lane in others]
        compiled(0, lanes, *arguments)
        for each in running:
            each.result()

    return call


@cache
def _lane_threads(process: int) -> ThreadPoolExecutor:
    """A forked child has none of its parent's threads."""
    return ThreadPoolExecutor(os.cpu_count())


class _Pool:
    """Numba's threads. Its own work queue aborts if it is entered twice, and OpenMP in a fork."""

    lock = threading.Lock()
    lost = False

    @staticmethod
    def layer() -> str | None:
        with suppress(ValueError):  # the threads have not started
            return numba.threading_layer()
        return None

    @classmethod
    def after_fork(cls) -> None:
        cls.lock = threading.Lock()
        if cls.layer() == "omp":
            cls.lost = True
            torch.set_num_threads(1)  # torch shares those threads, and would wait for them for ever


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_Pool.after_fork)


def is_compiled() -> bool:
    """Whether an earlier process has left the text model's kernels in the cache."""
    return any(Path(_cache_for(Path(__file__).parent)).rglob("sweep.*.nbc"))


def _cached(dispatcher: Any) -> Any:
    # Numba checks only a function's own file, so key the folder by all that it may call or read.
    folder = Path(inspect.getfile(dispatcher.py_func)).parent
    config: Any = numba.config
    users_choice, config.CACHE_DIR = config.CACHE_DIR, _cache_for(folder)
    with suppress(RuntimeError):  # no writable folder: compile in every process
        dispatcher.enable_caching()
    config.CACHE_DIR = users_choice
    return dispatcher


@cache
def _cache_for(folder: Path) -> str:
    shared = [Path(__file__).with_name(name) for name in ("jit.py", "random.py")]
    sources = [path.read_bytes() for path in sorted(folder.glob("*.py")) + shared]
    compiled = b"".join(source for source in sources if b"jit import" in source)
    constants = {name: value for name, value in vars(records).items() if name.isupper()}
    compiled += repr(constants).encode()
    return str(cache_folder() / "numba" / blake2b(compiled, digest_size=8).hexdigest())
