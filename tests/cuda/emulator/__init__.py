"""Runs unchanged CUDA C on the CPU. `CXXFLAGS` reaches g++, for a sanitizer, say."""

import ctypes
import os
import shutil
import subprocess
from hashlib import blake2b
from pathlib import Path

import pytest

from convpgds.io.storage import cache_folder

FOLDER = Path(__file__).parent
FLAGS = "-O1 -std=c++17 -shared -fPIC -fvisibility=hidden -fno-strict-aliasing -fcf-protection=none"
TRAPS = "-fsanitize=alignment -fsanitize-undefined-trap-on-error"  # as a GPU would
FAULTS = (None, "divergent barrier", "bad launch", "bad arguments", "shared memory overrun")


class EmulatorError(RuntimeError):
    pass


class Emulator:
    """The named kernels of `source`, which may include CUDA files from `folder`."""

    def __init__(self, source, kernels, folder=FOLDER):
        if not shutil.which("g++"):
            pytest.skip("the emulator needs g++")
        unit = "\n".join(['#include "cuda.h"', source, *(f"EXPORT({name})" for name in kernels)])
        flags = f"{FLAGS} {TRAPS} {os.environ.get('CXXFLAGS', '')}".split()
        files = [*sorted(FOLDER.glob("*.h")), *sorted(folder.glob("*.cu*"))]
        inputs = repr((unit, flags, [path.read_bytes() for path in files])).encode()
        library = cache_folder() / "emulator" / f"{blake2b(inputs, digest_size=8).hexdigest()}.so"
        if not library.exists():
            library.parent.mkdir(parents=True, exist_ok=True)
            partial = library.with_suffix(f".{os.getpid()}")  # test workers may build at once
            command = ["g++", *flags, f"-I{FOLDER}", f"-I{folder}", "-xc++", "-", "-o", partial]
            subprocess.run(command, input=unit, text=True, check=True)
            partial.replace(library)
        self.library = ctypes.PyDLL(str(library))  # keeps the GIL: there is one scheduler

    def launch(self, kernel, grid, threads, arguments, shared_bytes=0, schedule=0):
        """`arguments` is the packed buffer, and `schedule` picks the order of all threads."""
        x, y = (*grid, 1)[:2]
        size = ctypes.c_size_t(len(arguments))
        run = self.library[f"launch_{kernel}"]
        if fault := FAULTS[run(x, y, threads, shared_bytes, schedule, arguments, size)]:
            raise EmulatorError(f"{kernel}: {fault}")
