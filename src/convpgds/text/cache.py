"""Stores on disk: a folder of raw arrays and a manifest, memory-mapped when opened."""

import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np

from convpgds.errors import UserError
from convpgds.io.storage import atomic, cache_folder, tidy_on_termination, write_json
from convpgds.io.tables import Notes
from convpgds.text.document import Document
from convpgds.text.settings import DataSettings
from convpgds.text.sources import READING_KEYS, locate, read_documents
from convpgds.text.store import ARRAYS, Store, write_arrays
from convpgds.text.tokenizer import Tokenizer

FORMAT = "convpgds corpus"
VERSION = 3

_READERS = 5  # part of an entry's name: raise it when the layout or the readers change
_PRIVATE = 0o700  # an entry holds a copy of the text


def cached_store(settings: DataSettings, tokenizer: Tokenizer) -> Store:
    """Tokenise the data unless that was done before for the same content and settings."""
    path = locate(settings)
    reading = {key: getattr(settings, key) for key in READING_KEYS}
    user = os.getuid() if os.name == "posix" else None  # users may share a cache, but no entry
    recipe = _digest([_READERS, user, str(path.resolve()), reading, asdict(tokenizer)])
    folder = cache_folder() / "corpora" / f"{recipe}-{_content_digest(path)}"
    _make_private(folder.parent)
    if (store := open_store(folder)) is not None:
        return store
    for other in folder.parent.glob(f"{recipe}-*"):  # damaged, or from before the file changed
        if other != folder or open_store(other) is None:
            shutil.rmtree(other, ignore_errors=True)
    _remove_abandoned(folder.parent)
    notes = Notes()
    write_store(folder, read_documents(settings, notes), tokenizer, settings.workers, notes)
    if (store := open_store(folder)) is None:
        raise UserError(f"Cannot read back the prepared corpus in {folder}. Delete that folder.")
    return store


def write_store(
    folder: Path,
    documents: Iterable[Document],
    tokenizer: Tokenizer,
    workers: int | None,
    notes: Notes | None = None,
) -> None:
    """The folder appears whole or not at all, even if several processes write it at once.

    `notes` are those that the reader of `documents` fills.
    """
    notes = notes or Notes()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (
            tidy_on_termination(),
            tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch,
        ):
            partial = Path(scratch) / folder.name
            partial.mkdir(_PRIVATE)
            with ExitStack() as stack:
                paths = {n: stack.enter_context(atomic(partial / f"{n}.bin")) for n in ARRAYS}
                files = {n: stack.enter_context(path.open("wb")) for n, path in paths.items()}
                digest = write_arrays(files, documents, tokenizer, workers)
                sizes = {name: file.tell() for name, file in files.items()}
            manifest = {"format": FORMAT, "format_version": VERSION, "digest": digest}
            remarks = {"dropped": notes.dropped, "warnings": notes.warnings}
            write_json(partial / "manifest.json", {**manifest, "bytes": sizes, **remarks})
            partial.rename(folder)
    except OSError as error:
        if open_store(folder) is None:  # otherwise another process got there first
            raise UserError(
                f"Cannot write the prepared corpus to {folder.parent}: {error.strerror}. "
                "Set CONVPGDS_CACHE to another folder."
            ) from error


def open_store(folder: Path) -> Store | None:
    """None if the folder is absent, damaged or of a later version."""
    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
        if manifest["format"] != FORMAT or not 1 <= manifest["format_version"] <= VERSION:
            return None
        arrays = {}
        for name, size in manifest["bytes"].items():
            path, dtype = folder / f"{name}.bin", ARRAYS[name]
            if path.stat().st_size != size:
                return None
            arrays[name] = np.asarray(np.memmap(path, dtype, "r")) if size else np.empty(0, dtype)
        if manifest["format_version"] == 1:  # which had no columns and no notes
            arrays["columns"] = np.empty(0, np.uint8)
            arrays["columns_offsets"] = np.zeros_like(arrays["ids_offsets"])
            manifest |= {"dropped": {}, "warnings": []}
        if manifest["format_version"] < 3:
            arrays["vectors"] = np.empty(0, np.uint8)
            arrays["vectors_offsets"] = np.zeros_like(arrays["ids_offsets"])
        arrays = {name: arrays[name] for name in ARRAYS}
        return Store(arrays, manifest["digest"], manifest["dropped"], manifest["warnings"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _make_private(corpora: Path) -> None:
    """Close the entries that earlier releases left open to other users."""
    for entry in corpora.glob("*-*"):
        with suppress(OSError):  # such as another user's
            if entry.stat().st_mode & 0o077 and not entry.is_symlink():
                entry.chmod(_PRIVATE)


def _remove_abandoned(corpora: Path) -> None:
    """Delete what killed processes left half written more than a day ago."""
    for partial in corpora.glob(".partial-*"):
        with suppress(OSError):
            if time.time() - partial.stat().st_mtime > 24 * 3600:
                shutil.rmtree(partial)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:20]


def _content_digest(path: Path) -> str:
    """Of a file's bytes, or of the names, sizes and times of a folder's files."""
    try:
        if path.is_dir():
            stats = ((str(file), file.stat()) for file in sorted(path.rglob("*")) if file.is_file())
            return _digest([(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats])
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:20]
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
