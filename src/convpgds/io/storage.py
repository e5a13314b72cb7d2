"""Files that we write: whole or not at all, versioned, and never code."""

import json
import os
import signal
import stat
import threading
import zipfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from convpgds.errors import Interrupted, UserError

# The files that this thread has reserved, each with the refusal to replace it, if it must not be.
_RESERVED: ContextVar[dict[Path, str | None]] = ContextVar("reserved")


def cache_folder() -> Path:
    """Where downloads, prepared corpora and compiled kernels go; `CONVPGDS_CACHE` moves it."""
    return Path(os.environ.get("CONVPGDS_CACHE") or user_cache_path("convpgds"))


@contextmanager
def tidy_on_termination() -> Iterator[None]:
    """SIGTERM becomes an exception, so that partial files and workers go with the process.

    A program that handles the signal itself is left to do so.
    """

    def stop(number: int, _: object) -> None:
        raise Interrupted("Terminated.", number)

    is_main = threading.current_thread() is threading.main_thread()
    if ours := is_main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """A full disk, or a lack of rights, becomes one line."""
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error


def leftovers_of(path: Path) -> tuple[Path, Path]:
    """The partial file and the lock that stand beside a file while it is written."""
    return path.with_name(f".partial-{path.name}"), path.with_name(f".lock-{path.name}")


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Be the only writer of a file or folder, or be refused. A killed holder blocks nobody."""
    file = path / ".lock" if path.is_dir() else leftovers_of(path)[1]
    lock = FileLock(file, blocking=False)
    with writing(path), suppress(NotImplementedError):  # some network drives have no locks
        try:
            lock.acquire()
        except Timeout:
            raise UserError(f"Another run is writing {path}. Wait, or give another out=.") from None
    try:
        with tidy_on_termination():
            yield
    finally:
        with suppress(OSError):
            file.unlink()
        lock.release()


@contextmanager
def reserved(path: Path, refusal: str | None = None) -> Iterator[None]:
    """Keep a file for this thread's `atomic`. With a `refusal`, it must not exist, now or then."""
    with _lock_file(path):
        token = _RESERVED.set(_RESERVED.get({}) | {path: refusal})
        try:
            _check_free(path)
            yield
        finally:
            _RESERVED.reset(token)


def _lock_file(path: Path) -> AbstractContextManager[None]:
    if path.is_dir():
        raise UserError(f"Cannot write {path}: it is a folder.")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    return exclusive(path)


def _check_free(path: Path) -> None:
    if (refusal := _RESERVED.get({}).get(path)) and os.path.lexists(path):
        raise UserError(refusal)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary file that replaces `path` only once it is completely on disk."""
    with writing(path), nullcontext() if path in _RESERVED.get({}) else _lock_file(path):
        partial = leftovers_of(path)[0]
        try:
            partial.touch()
            keep_permissions(path, partial)
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            _check_free(path)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def keep_permissions(old: Path, new: Path) -> None:
    """A file that was private stays so when it is replaced."""
    with suppress(OSError):  # there is no old one, or the disk has no permissions
        new.chmod(stat.S_IMODE(old.stat().st_mode) | stat.S_IRUSR | stat.S_IWUSR)


def write_json(path: Path, value: Any) -> None:
    with atomic(path) as partial:
        partial.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", "utf-8")


def save_versioned(path: Path, kind: str, version: int, content: dict[str, Any]) -> None:
    """Save tensors and plain data, marked as version `version` of the format `kind`."""
    import torch

    with atomic(path) as partial, partial.open("wb") as file:
        try:
            torch.save({**content, "format": kind, "format_version": version}, file)
        except RuntimeError as error:  # how torch reports a full disk
            raise OSError("the disk may be full") from error


def load_versioned(path: Path, kind: str, version: int) -> dict[str, Any]:
    """Load what `save_versioned` wrote, up to `version`, onto the CPU and without running code."""
    import torch

    if not path.is_file():
        raise UserError(f"There is no file at {path}.")
    try:
        with zipfile.ZipFile(path) as archive:  # torch writes checksums, and never reads them
            if any(part.compress_type for part in archive.infolist()) or archive.testzip():
                raise zipfile.BadZipFile("compressed, or with a wrong checksum")
        with torch.sparse.check_sparse_tensor_invariants():  # or an index may point anywhere
            content = torch.load(path, map_location="cpu", weights_only=True)
    except PermissionError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:  # a damaged file can raise nearly anything
        raise UserError(f"{path} is truncated, damaged or not a {kind}.") from error
    marks = content if isinstance(content, dict) else {}
    if marks.get("format") != kind or not isinstance(marks.get("format_version"), int):
        raise UserError(f"{path} is not a {kind}.")
    if content["format_version"] > version:
        raise UserError(
            f"{path} has format version {content['format_version']}, and this release reads up to "
            f"version {version}. Upgrade convpgds."
        )
    return content
