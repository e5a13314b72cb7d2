import pytest

from convpgds.errors import UserError
from convpgds.runs import claim_folder, protect_inputs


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


def test_a_folder_has_one_run_at_a_time(tmp_path):
    with claim_folder(tmp_path, overwrite=False, resuming=False):
        for _ in range(2):  # a refusal does not free it
            with pytest.raises(UserError, match="Another run is writing"):
                claim_folder(tmp_path, overwrite=True, resuming=False)
    with claim_folder(tmp_path, overwrite=False, resuming=False):
        pass
    assert list(tmp_path.iterdir()) == []


def test_an_input_is_never_an_output_by_any_name(tmp_path):
    (folder := tmp_path / "study").mkdir()
    (data := folder / "data.csv").touch()
    (tmp_path / "soft.csv").symlink_to(data)
    (tmp_path / "hard.csv").hardlink_to(data)
    for out in (data, folder / ".." / "soft.csv", tmp_path / "hard.csv"):
        with pytest.raises(UserError, match="is the input file"):
            protect_inputs([tmp_path / "new.csv", out], [None, "corpus", str(data)])
    with pytest.raises(UserError, match="is in the input folder"):
        protect_inputs([data], [folder])
    protect_inputs([folder / "new.csv"], [folder, data])
