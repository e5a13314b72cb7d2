"""No other user can read the cached text, and no file beside the data is run."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from convpgds.io.subprocesses import without_working_folder
from convpgds.text import DataSettings, prepare
from convpgds.text.cache import open_store

STRAY = "open(__file__ + '.ran', 'w').close()"
TOKENISE = """
import sys
from convpgds.text import Document, Tokenizer, store

sys.path[:0] = sys.argv[1:]
store._CHUNK_CHARACTERS = 1
print(len(store.store_in_memory([Document("", "Some words")] * 20, Tokenizer(), 2)))
"""


@pytest.fixture
def strays(write, tmp_path):
    """Python starts with the first two, and only a worker's task needs the last."""
    for name in ("random", "signal", "regex"):
        write(f"data/{name}.py", STRAY)
    return tmp_path / "data"


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
def test_new_entries_and_those_of_a_release_are_private(write, cache):
    old = shutil.copytree(Path(__file__).parents[1] / "fixtures/corpus_v2", cache / "corpora/a-b")
    old.chmod(0o755)
    mask = os.umask(0)
    try:
        prepare(DataSettings(path=write("a.csv", "text\nA secret\n")), 0)
    finally:
        os.umask(mask)
    assert [stat.S_IMODE(entry.stat().st_mode) for entry in old.parent.iterdir()] == [0o700] * 2
    assert len(open_store(old)) == 3


@pytest.mark.parametrize("more_path", [[], [""]], ids=["command", "notebook"])
def test_workers_and_their_trackers_run_no_stray_module(write, strays, more_path):
    command = [sys.executable, write("bin/tokenise.py", TOKENISE), *more_path]
    done = subprocess.run(command, cwd=strays, capture_output=True, text=True, timeout=120)
    assert not list(strays.glob("*.ran"))
    assert (done.stdout, done.stderr) == ("20\n", "")


def test_the_package_run_as_a_module_runs_no_stray_module(strays):
    command = [sys.executable, "-m", "convpgds", "suggest", "--help"]
    assert b"usage" in subprocess.check_output(command, cwd=strays)
    assert not list(strays.glob("*.ran"))


def test_a_program_gets_its_path_and_environment_back(strays, monkeypatch):
    monkeypatch.chdir(strays)
    monkeypatch.syspath_prepend("")
    before = list(sys.path), dict(os.environ)
    with without_working_folder():
        assert "" not in sys.path
    assert (sys.path, dict(os.environ)) == before
    monkeypatch.setenv("PYTHONPATH", ".")
    with without_working_folder():
        assert "" in sys.path
