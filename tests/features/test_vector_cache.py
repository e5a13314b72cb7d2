import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from convpgds.features import vector_cache
from convpgds.features.vector_cache import keep, recall, recall_or_make
from convpgds.io.storage import cache_folder


def entries(start, stop):
    return {n.to_bytes(16): n.to_bytes(768) for n in range(start, stop)}


def test_it_recalls_what_was_kept_and_is_private():
    (folder := cache_folder() / "vectors").mkdir(0o755, parents=True)
    keep(entries(0, 5))
    assert recall([*entries(3, 9)]) == entries(3, 5)
    assert folder.stat().st_mode & 0o777 == 0o700


def test_the_oldest_make_room(monkeypatch):
    monkeypatch.setattr(vector_cache, "MOST_BYTES", 200_000)
    for start in range(0, 1_000, 50):
        keep(entries(start, start + 50))
    assert recall([*entries(0, 500), *entries(900, 1_000)]) == entries(900, 1_000)
    assert sum(file.stat().st_size for file in (cache_folder() / "vectors").iterdir()) < 260_000


def test_writers_with_connections_of_their_own_lose_nothing():
    def write(start):
        keep(mine := entries(start, start + 40))
        return recall([*mine]) == mine

    with ThreadPoolExecutor(4) as writers:
        assert all(writers.map(write, range(0, 400, 20)))
    assert recall([*entries(0, 420)]) == entries(0, 420)


def test_the_processes_of_a_launch_each_make_a_part(monkeypatch):
    wanted, own, made, all_busy = entries(0, 30), threading.local(), {}, threading.Barrier(3)
    monkeypatch.setattr(vector_cache, "local_processes", lambda: (own.rank, 3))

    def make(keys):
        all_busy.wait(timeout=60)
        made.setdefault(own.rank, []).extend(keys)
        return map(wanted.get, keys)

    def process(rank):
        own.rank = rank
        return recall_or_make([*wanted, *wanted], make)

    with ThreadPoolExecutor(3) as processes:
        assert list(processes.map(process, range(3))) == [wanted] * 3
    assert made == {rank: [*wanted][rank::3] for rank in range(3)}


@pytest.mark.parametrize("writable", [True, False])
def test_a_process_makes_the_parts_that_no_other_does(writable, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "4")
    if not writable:
        cache_folder().write_text("a file")
    wanted = entries(0, 9)
    assert recall_or_make([*wanted], lambda keys: map(wanted.get, keys)) == wanted


def test_a_damaged_cache_starts_afresh():
    keep(entries(0, 5))
    next((cache_folder() / "vectors").iterdir()).write_bytes(b"damaged" * 999)
    assert recall([*entries(0, 5)]) == {}
    keep(entries(0, 5))
    assert recall([*entries(0, 5)]) == entries(0, 5)


def test_a_cache_that_cannot_be_written_costs_one_warning(caplog):
    cache_folder().write_text("a file")
    keep(entries(0, 5))
    assert recall([*entries(0, 5)]) == {}
    assert caplog.text.count("Cannot use the cache of vectors") == 1
