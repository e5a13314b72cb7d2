import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from convpgds.cli import early_reading as ahead
from convpgds.errors import UserError
from convpgds.text import DataSettings, Document, Tokenizer, prepare, read_documents, store
from convpgds.text import cache as caching

TABLE = "text,label\n" + "".join(f"Word{j % 9} is here. So is {j},{j % 2}\n" for j in range(60))
STORED = [
    Document("007", "Très bon. Good!", ("a", "b"), "train"),
    Document("2", "", None, None),
    Document("3", "good", (), "test"),
]


def entries(cache):
    return list((cache / "corpora").iterdir())


def test_one_pass_over_the_text_serves_every_seed_and_vocabulary(write, monkeypatch):
    path = write("a.csv", TABLE)
    first = prepare(DataSettings(path=path), 0)
    monkeypatch.delattr(caching, "write_store")
    assert prepare(DataSettings(path=path), 0).fingerprint == first.fingerprint
    assert len(prepare(DataSettings(path=path, vocabulary_size=5), 1).codebook.words) == 5


def test_a_changed_file_or_setting_is_noticed(write, cache):
    path = write("a.csv", TABLE)
    prepare(DataSettings(path=path), 0)
    before = path.stat()
    write("a.csv", TABLE.replace("here", "gone"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "gone" in prepare(DataSettings(path=path), 0).codebook.words
    assert len(entries(cache)) == 1
    assert "So" in prepare(DataSettings(path=path, lowercase=False), 0).codebook.words
    assert prepare(DataSettings(path=path, label=None), 0).codebook.classes == []


def test_a_changed_folder_is_noticed(write, tmp_path):
    write("docs/a/1.txt", "one")
    assert len(prepare(DataSettings(path=tmp_path / "docs"), 0)) == 1
    write("docs/b/2.txt", "two")
    assert len(prepare(DataSettings(path=tmp_path / "docs"), 0)) == 2


@pytest.mark.parametrize("name", ["tokens.bin", "manifest.json"])
def test_a_damaged_cache_is_rebuilt(write, cache, name):
    settings = DataSettings(path=write("a.csv", TABLE))
    words = prepare(settings, 0).words
    (entries(cache)[0] / name).write_bytes(b"1234")
    assert np.array_equal(prepare(settings, 0).words, words)


def test_a_failure_leaves_nothing_and_a_second_writer_does_no_harm(write, cache):
    with pytest.raises(UserError, match="row 62"):
        prepare(DataSettings(path=write("a.csv", TABLE + "a,b,c\n")), 0)
    assert entries(cache) == []
    for _ in range(2):
        caching.write_store(cache / "corpora/same", STORED, Tokenizer(), 1)
    assert len(caching.open_store(*entries(cache))) == 3


def test_an_unwritable_cache_is_named(write):
    write("cache", "a file, not a folder")
    with pytest.raises(UserError, match="CONVPGDS_CACHE"):
        prepare(DataSettings(path=write("a.csv", TABLE)), 0)


def test_version_1_still_opens():
    old = caching.open_store(Path(__file__).parents[1] / "fixtures/corpus_v1")
    new = store.store_in_memory(STORED, Tokenizer(), 1)
    assert old.spellings == ["très", "bon", "good"]
    assert old.digest == new.digest
    assert all(np.array_equal(old[name], new[name]) for name in store.ARRAYS)


def test_version_2_opens_with_its_columns_and_notes():
    stored = caching.open_store(Path(__file__).parents[1] / "fixtures/corpus_v2")
    assert stored.digest == store.store_in_memory(STORED, Tokenizer(), 1).digest
    assert list(stored.strings("columns")) == ['{"year": "2024"}'] * 3
    assert (stored.dropped, stored.warnings) == ({"blank_rows": 1}, ["row 2: a doubt."])


def test_version_3_opens_with_its_vectors():
    stored = caching.open_store(Path(__file__).parents[1] / "fixtures/corpus_v3")
    assert stored.digest == store.store_in_memory(STORED, Tokenizer(), 1).digest
    assert stored["vectors"].view("<f2").tolist() == [0, 1, 1, 0]
    assert stored["vectors_offsets"].tolist() == [0, 4, 4, 8]


def test_workers_and_chunks_change_nothing(write, monkeypatch):
    documents = list(read_documents(DataSettings(path=write("a.csv", TABLE))))
    serial = store.store_in_memory(documents, Tokenizer(), workers=1)
    monkeypatch.setattr(store, "_CHUNK_CHARACTERS", 300)
    parallel = store.store_in_memory(documents, Tokenizer(), workers=2)
    assert parallel.digest == serial.digest
    assert all(np.array_equal(parallel[name], serial[name]) for name in store.ARRAYS)


def test_a_daemon_tokenises_alone(write, monkeypatch):
    documents = list(read_documents(DataSettings(path=write("a.csv", TABLE))))
    monkeypatch.setattr(store, "_CHUNK_CHARACTERS", 300)
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    assert len(store.store_in_memory(documents, Tokenizer(), workers=2)) == len(documents)


def test_reading_early_leaves_nothing_to_tokenise(write, monkeypatch, tmp_path):
    write("json.py", "raise SystemExit")
    monkeypatch.chdir(tmp_path)
    settings = DataSettings(path=write("a.csv", TABLE))
    monkeypatch.setattr(ahead, "SIZES", range(10_000))
    with ahead.reading_early(settings):
        pass
    monkeypatch.setattr(caching, "write_store", None)
    assert len(prepare(settings, 0)) == 60


def test_reading_early_leaves_a_fault_to_be_explained_once(write, monkeypatch, capfd):
    settings = DataSettings(path=write("a.csv", TABLE), text="review")
    monkeypatch.setattr(ahead, "SIZES", range(10_000))
    with ahead.reading_early(settings):
        pass
    assert capfd.readouterr() == ("", "")
    with pytest.raises(UserError, match="review"):
        prepare(settings, 0)


def test_another_process_and_hash_seed_agree_without_loading_torch(write, tmp_path):
    path = write("a.csv", TABLE)
    script = (
        "import sys; from convpgds.text import *; "
        "print(prepare(DataSettings(path=sys.argv[1]), 0).fingerprint, 'torch' in sys.modules)"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "1", "CONVPGDS_CACHE": str(tmp_path / "other")}
    output = subprocess.check_output([sys.executable, "-c", script, path], env=environment)
    assert output.decode().split() == [prepare(DataSettings(path=path), 0).fingerprint, "False"]


def test_synthetic_data_needs_no_file_and_no_cache(cache):
    corpus = prepare(DataSettings(name="synthetic"), 0)
    assert len(corpus) == 400
    assert len(corpus.codebook.classes) > 1
    assert len(corpus.sentence_offsets) > 2 * len(corpus)
    assert not (cache / "corpora").exists()
