"""Tokenising a stream of documents in chunks, with several processes if it is long."""

import multiprocessing
import os
import signal
import threading
import time
from collections import defaultdict, deque
from collections.abc import Generator, Iterable, Iterator
from itertools import chain, count, islice
from typing import NamedTuple

import numpy as np

from convpgds.errors import UserError
from convpgds.io.subprocesses import without_working_folder
from convpgds.text.document import Document
from convpgds.text.tokenizer import Tokenizer

_SERIAL_CHUNKS = 8  # a corpus this small is done before worker processes could start
_MAX_WORKERS = 8  # one process reads the file, and it cannot feed more


def numbering() -> dict[str, int]:
    """A dictionary that gives each new key the next number."""
    return defaultdict(count().__next__)


class Tokenised(NamedTuple):
    spellings: list[str]
    tokens: np.ndarray  # places in this chunk's own `spellings`
    sentence_sizes: list[int]
    document_sizes: list[int]
    truncated: list[bool]


def _tokenise(texts: list[str], tokenizer: Tokenizer) -> Tokenised:
    spellings = numbering()
    tokens: list[int] = []
    sentence_sizes: list[int] = []
    document_sizes, truncated = [], []
    for text in texts:
        sentences, cut = tokenizer.split_and_flag(text)
        tokens += map(spellings.__getitem__, chain.from_iterable(sentences))
        sentence_sizes += map(len, sentences)
        document_sizes.append(len(sentences))
        truncated.append(cut)
    return Tokenised(
        list(spellings), np.array(tokens, np.int32), sentence_sizes, document_sizes, truncated
    )


def in_chunks(documents: Iterable[Document], characters: int) -> Iterator[list[Document]]:
    chunk, size = [], 0
    for document in documents:
        chunk.append(document)
        size += len(document.text) + 100  # an empty row takes memory too
        if size >= characters:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def tokenised_chunks(
    chunks: Iterator[list[Document]], tokenizer: Tokenizer, workers: int | None
) -> Generator[tuple[list[Document], Tokenised], None, None]:
    """In order, with only a few chunks in memory at a time."""
    alone = workers == 1 or multiprocessing.current_process().daemon  # which may have no children
    for chunk in islice(chunks, None if alone else _SERIAL_CHUNKS):
        yield chunk, _tokenise([row.text for row in chunk], tokenizer)
    if (first := next(chunks, None)) is None:
        return

    with without_working_folder():
        # Unlike multiprocessing's pools, loky's neither forks nor runs the user's script again.
        from joblib.externals import loky

        workers = workers or min(loky.cpu_count(), _MAX_WORKERS)
        pool = loky.ProcessPoolExecutor(workers, initializer=_end_with, initargs=(os.getpid(),))
        pool.submit(int)  # the first task starts every worker, and the resource trackers
    try:
        pending: deque = deque()
        for chunk in chain([first], chunks):
            pending.append((chunk, pool.submit(_tokenise, [row.text for row in chunk], tokenizer)))
            if len(pending) > 2 * workers:
                oldest, future = pending.popleft()
                yield oldest, future.result()
        yield from ((chunk, future.result()) for chunk, future in pending)
    except loky.BrokenProcessPool as error:
        raise UserError(
            "A process that tokenises was killed, perhaps for lack of memory. Try data.workers=1."
        ) from error
    finally:
        pool.shutdown()  # which waits for a few chunks at most


def _end_with(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it even if that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
