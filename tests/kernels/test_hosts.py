"""Compiled kernels in a forked child and in two threads, and the key of their cache."""

import gc
import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from convpgds.inference import compiling
from convpgds.inference.compiling import use_kernels
from convpgds.kernels import records
from convpgds.kernels.cpu import backend, jit, layout

STEP = """
import multiprocessing, concurrent.futures, torch
from convpgds.kernels import load_kernels
from convpgds.kernels.records import Counts

def step(_=None):
    simplex, prior = torch.full((3000, 37), 1 / 3000), torch.full((1, 37), 0.05)
    counts = Counts.of_matrix(torch.ones(3000, 37))
    load_kernels("cpu").cir_step(simplex, counts, prior, 1.0, torch.full((37,), 3e3), 0.5, 1)
    return simplex.numpy()

torch.set_num_threads(2)
expected = step()
"""
IN_A_CHILD = """
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert abs(pool.apply_async(step).get(timeout=240) / expected - 1).max() < 1e-4
"""
IN_TWO_THREADS = """
with concurrent.futures.ThreadPoolExecutor(2) as threads:
    assert all((each == expected).all() for each in threads.map(step, range(40)))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("layer", "code"),
    [("default", IN_A_CHILD), ("workqueue", IN_TWO_THREADS)],
    ids=["fork", "threads"],
)
def test_a_kernel_gives_the_same_draws(layer, code):
    environment = os.environ | {"NUMBA_THREADING_LAYER": layer}
    subprocess.run([sys.executable, "-c", STEP + code], env=environment, check=True, timeout=600)


def test_the_cache_follows_the_constants_that_are_compiled_in(monkeypatch):
    key, folder = jit._cache_for.__wrapped__, Path(jit.__file__).parent
    before = key(folder)
    assert key(folder) == before
    monkeypatch.setattr(records, next(name for name in vars(records) if name.isupper()), -1)
    assert key(folder) != before


def test_kernels_keep_no_reference_to_their_arrays(monkeypatch):
    """Some count references and some do not, and a mismatch leaks a batch or frees it twice."""
    views, view = [], layout.view
    for module in (layout, backend):
        monkeypatch.setattr(module, "view", lambda tensor: views.append(view(tensor)) or views[-1])
    use_kernels()
    references = list(map(weakref.ref, views))
    views.clear()
    gc.collect()
    assert references
    assert all(reference() is None for reference in references)


def test_a_first_run_waits_for_the_process_that_compiles(tmp_path, monkeypatch):
    monkeypatch.setenv("CONVPGDS_CACHE", str(tmp_path))
    with ThreadPoolExecutor() as threads:
        with compiling._lock():
            waiting = threads.submit(compiling.wait_for_compiler)
            assert not wait([waiting], timeout=0.2).done
        waiting.result(timeout=60)


def test_a_run_does_not_wait_for_ever_for_a_suspended_compiler(monkeypatch):
    monkeypatch.setattr(compiling, "PATIENCE", 0.1)
    with ThreadPoolExecutor(1) as threads, compiling._lock():
        assert threads.submit(compiling.wait_for_compiler).exception(timeout=30) is None
