import signal
import zipfile

import pytest
import torch

from convpgds.errors import Interrupted, UserError, printable
from convpgds.io.storage import atomic, load_versioned, save_versioned


def test_a_second_writer_is_refused_and_harms_nothing(tmp_path):
    with atomic(tmp_path / "a.csv") as first:
        first.write_text("whole")
        with pytest.raises(UserError, match="Another run is writing"), atomic(tmp_path / "a.csv"):
            pass
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "whole")]


def test_what_a_killed_writer_left_is_cleared(tmp_path):
    for name in (".lock-a.csv", ".partial-a.csv"):
        (tmp_path / name).write_text("old")
    with atomic(tmp_path / "a.csv") as partial:
        partial.write_text("new")
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_termination_leaves_no_partial_file(tmp_path):
    def write():
        with atomic(tmp_path / "a.csv") as partial:
            partial.write_text("half")
            signal.raise_signal(signal.SIGTERM)

    before = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    with pytest.raises(Interrupted):
        write()
    assert signal.signal(signal.SIGTERM, before) == signal.SIG_DFL
    assert list(tmp_path.iterdir()) == []


def test_zeroed_bytes_inside_a_tensor_are_noticed(tmp_path):
    save_versioned(path := tmp_path / "a.ckpt", "model", 1, {"weights": torch.ones(10_000)})
    assert load_versioned(path, "model", 1)["weights"].all()
    with path.open("rb+") as file:
        file.seek(20_000)
        file.write(bytes(4_096))
    assert not torch.load(path)["weights"].all()  # torch alone does not notice
    with pytest.raises(UserError, match="damaged"):
        load_versioned(path, "model", 1)


def test_a_checkpoint_that_unpacks_to_far_more_is_not_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.ckpt", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/data.pkl", bytes(1_000_000))
    with pytest.raises(UserError, match="not a model"):
        load_versioned(tmp_path / "a.ckpt", "model", 1)


def test_control_codes_become_text_and_letters_stay():
    assert printable("é好\x1b[2J\r\x9b\u202e\ud83d\n") == r"é好\x1b[2J\r\x9b\u202e\ud83d\n"
    assert printable("a\n\x07", keep="\n") == "a\n\\x07"


def test_a_sparse_index_out_of_range_is_damage(tmp_path):
    counts = torch.sparse_coo_tensor([[7]], [1.0], (3,), check_invariants=False)
    save_versioned(tmp_path / "a.ckpt", "toy", 1, {"counts": counts})
    with pytest.raises(UserError, match="damaged"):
        load_versioned(tmp_path / "a.ckpt", "toy", 1)
