import pytest

from convpgds.errors import UserError
from convpgds.runs import claim_folder


@pytest.mark.parametrize("result", ["metrics.json", "checkpoints/last.ckpt"])
def test_a_run_is_replaced_only_on_request(tmp_path, result):
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / result).write_text("kept")
    with pytest.raises(UserError, match="overwrite=true") as refusal:
        claim_folder(tmp_path, overwrite=False, resuming=False)
    assert ("resume=" in str(refusal.value)) == result.endswith("ckpt")
    claim_folder(tmp_path, overwrite=True, resuming=False)
    claim_folder(tmp_path, overwrite=False, resuming=True)
    assert (tmp_path / result).read_text() == "kept"


def test_a_folder_without_a_run_is_free(tmp_path):
    (tmp_path / "notes.txt").touch()
    claim_folder(tmp_path, overwrite=False, resuming=False)
    claim_folder(tmp_path / "a" / "b", overwrite=False, resuming=False)
    assert list((tmp_path / "a" / "b").iterdir()) == []


@pytest.mark.parametrize(("out", "message"), [("file", "is a file"), ("file/run", "Cannot write")])
def test_an_unusable_folder_is_refused_at_once(tmp_path, out, message):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match=message):
        claim_folder(tmp_path / out, overwrite=True, resuming=False)
