"""What every test shares: a private cache, repeatable examples, and modest use of threads."""

import os
import sys

# Set before torch and Numba load. Threads that spin are very slow beside another process.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["CONVPGDS_SENTENCE_ENCODER"] = "null"  # words alone, unless a test names an encoder
os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"

from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings

from convpgds.io.storage import cache_folder

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")

COMPILED = ("numba", "cuda", "emulator")


def pytest_configure(config):
    """Corpora go to a folder that is thrown away, while compiled code stays in the usual cache."""
    scratch = TemporaryDirectory(prefix="convpgds-tests-")
    config.add_cleanup(scratch.cleanup)
    for name in COMPILED:
        kept = (cache_folder() / name).resolve()
        kept.mkdir(parents=True, exist_ok=True)
        Path(scratch.name, name).symlink_to(kept)
    os.environ["CONVPGDS_CACHE"] = scratch.name


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a GPU")
