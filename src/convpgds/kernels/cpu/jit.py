"""Numba decorators that share one set of options and a cache that cannot go stale."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numba

from convpgds.storage import cache_folder

# All of fast-math except its assumption that NaN and infinity never occur: they must propagate.
_njit: Any = partial(
    numba.njit, fastmath={"reassoc", "contract", "arcp", "nsz"}, error_model="numpy"
)


def inline(function: Callable[..., Any]) -> Any:
    """A small helper that LLVM must inline, so that the loop around it can be vectorised."""
    return _njit(forceinline=True)(function)


def serial(function: Callable[..., Any]) -> Any:
    return _cached(_njit(nogil=True)(function))


def leaf(function: Callable[..., Any]) -> Any:
    """A hot function that allocates nothing, and so can skip counting references to its views."""
    return _njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)(function)


def threaded(function: Callable[..., Any]) -> Any:
    """A function whose `prange` loops, and nothing else, run on Numba's threads."""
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
    return _cached(_njit(parallel=numba.core.cpu.ParallelOptions(parallel))(function))


def _cached(dispatcher: Any) -> Any:
    # Numba checks only a function's own file, so key the folder by every file that it may call.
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
    return str(cache_folder() / "numba" / blake2b(compiled, digest_size=8).hexdigest())
