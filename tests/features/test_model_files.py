import json
import shutil

import pytest
from huggingface_hub import constants

from convpgds.errors import UserError
from convpgds.features.encoders import ENGLISH
from convpgds.features.model_files import Unavailable, cached_model, fetch_model, folder_revision
from convpgds.features.vectoriser import make_vectoriser

COMMIT = "a" * 40


def listing(*files):
    """A hub that lists a model's files, and whose file store never answers."""
    model = {"id": ENGLISH, "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}
    return lambda path: (200, json.dumps(model).encode()) if path.startswith("/api") else None


def put_in_cache(tmp_path, *files):
    model = tmp_path / "hub" / f"models--{ENGLISH.replace('/', '--')}"
    (folder := model / "snapshots" / COMMIT).mkdir(parents=True)
    (model / "refs").mkdir()
    (model / "refs" / "main").write_text(COMMIT)
    for name in files:
        (folder / name).touch()
    return folder


@pytest.mark.parametrize(
    "answer",
    [
        lambda _: None,
        lambda _: (403, b""),
        lambda _: (503, b""),
        lambda _: (200, b"<html>Sign in to the hotel's network</html>"),
        listing("model.safetensors"),
    ],
    ids=["hangs", "forbids", "is down", "is a login page", "has its files blocked"],
)
def test_a_hub_that_fails_is_asked_once_and_sees_no_text(hub, answer):
    hub.answer = answer
    with pytest.raises(Unavailable, match=f"{ENGLISH}.*null for words alone"):
        make_vectoriser("auto", ["My secret is that the parcel was late."])
    paths = [path for path in hub.asked if ENGLISH in path]
    assert 1 <= len(paths) == len(set(paths)) <= 2
    assert "secret" not in str(hub.asked)


def test_a_refused_connection_and_offline_mode_are_unavailable(hub, monkeypatch):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(Unavailable, match="refused"):
        fetch_model(ENGLISH)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(Unavailable, match="offline"):
        fetch_model(ENGLISH)


def test_pickled_weights_are_not_fetched(hub):
    hub.answer = listing("config.json", "pytorch_model.bin")
    with pytest.raises(Unavailable, match="no safetensors"):
        fetch_model(ENGLISH)
    assert not any("resolve" in path for path in hub.asked)


def test_a_cached_model_needs_no_network(hub, tmp_path):
    folder = put_in_cache(tmp_path, "modules.json", "model.safetensors")
    assert fetch_model(ENGLISH) == fetch_model(ENGLISH, COMMIT) == folder
    assert hub.asked == []
    assert cached_model(ENGLISH, "b" * 40) is None


@pytest.mark.parametrize("file", ["modules.json", "model.safetensors"])
def test_half_a_model_is_not_taken_for_one(hub, tmp_path, file):
    put_in_cache(tmp_path, "config.json", file)
    assert cached_model(ENGLISH) is None


def test_a_folders_revision_follows_its_content_alone(bert, tmp_path):
    copy = shutil.copytree(bert, tmp_path / "copy")
    (copy / "README.md").write_text("Notes")
    assert folder_revision(copy) == folder_revision(bert)
    (copy / "1_Pooling" / "config.json").write_text("{}")
    assert folder_revision(copy) != folder_revision(bert)
    (copy / "model.safetensors").rename(copy / "pytorch_model.bin")
    with pytest.raises(UserError, match="safetensors"):
        folder_revision(copy)
