"""A process of its own for the parsers of PDF, SPSS and Stata, which take no limits."""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from convpgds.errors import UserError
from convpgds.io.tables.limits import check_effort

T = TypeVar("T")

_SERVE = f"import sys; sys.path.append(sys.argv[1]); import {__name__} as own; own.serve()"
_ONE_AT_A_TIME = threading.Lock()


def confined(parse: Callable[[Path], T], path: Path) -> T:
    """`parse(path)`, stopped beyond the limits. A crash costs only that file."""
    with _ONE_AT_A_TIME, ThreadPoolExecutor(1) as thread:
        if _server(os.getpid()).poll() is not None:
            _server.cache_clear()
        server = _server(os.getpid())
        try:
            memory, seconds = _effort(server)
            reply = thread.submit(_ask, server, parse, path.absolute())
            while not wait([reply], 0.02).done:
                held, spent = _effort(server)
                check_effort(path, held - memory, spent - seconds)
            result = reply.result()
        except BaseException as error:
            _stop(server)
            if isinstance(error, EOFError | pickle.UnpicklingError | BrokenPipeError):
                raise UserError(f"{path} is damaged, or needs more memory than is free.") from error
            raise
    if isinstance(result, UserError):
        raise UserError(str(result).replace(str(path.absolute()), str(path)))
    if isinstance(result, Exception):
        raise result
    return result


def serve() -> None:
    """The process's whole life. It leaves Ctrl-C to its parent, and ends when that does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with os.fdopen(os.dup(1), "wb") as replies, suppress(EOFError, BrokenPipeError):
        os.dup2(2, 1)  # what a library prints is no reply
        while True:
            parse, path = pickle.load(sys.stdin.buffer)
            try:
                pickle.dump(parse(path), replies)
            except Exception as error:
                pickle.dump(error, replies)
            replies.flush()


@cache
def _server(_parent: int) -> subprocess.Popen:
    """One serves every file, and a forked process gets its own."""
    command = [sys.executable, "-P", "-c", _SERVE, str(Path(__file__).parents[3])]
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    atexit.register(_stop, server)
    return server


def _ask(server: Any, parse: Callable, path: Path) -> Any:
    server.stdin.write(pickle.dumps((parse, path)))
    server.stdin.flush()
    return pickle.load(server.stdout)


def _effort(server: subprocess.Popen) -> tuple[int, float]:
    """Bytes of memory and seconds of CPU time. On Windows, a launcher starts the real Python."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(server.pid)
        process = next(iter(process.children()), process) if os.name == "nt" else process
        return process.memory_info().rss, sum(process.cpu_times()[:2])
    return 0, 0


def _stop(server: subprocess.Popen) -> None:
    with suppress(BrokenPipeError), server:
        server.kill()
