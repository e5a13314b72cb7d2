"""Opening a checkpoint runs no code, and a file that cannot be opened says why."""

import sys
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from omegaconf import OmegaConf

from convpgds.cli.main import main
from convpgds.errors import UserError
from convpgds.fitted.checkpoint import VERSION, read_checkpoint, save_checkpoint, to_predictor
from convpgds.text import Document, encode
from tests.training.tiny import best_of, last_of, outputs_of, refusal


@pytest.fixture
def content(trained):
    return read_checkpoint(best_of(trained))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.ckpt"


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
def test_a_truncated_file(share, trained, path, capsys):
    whole = best_of(trained).read_bytes()
    path.write_bytes(whole[: int(share * len(whole))])
    assert "truncated" in refusal(capsys, "topics", f"ckpt={path}")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda c: torch.ones(3), "is not a convpgds text checkpoint"),
        (lambda c: {"state_dict": c["model"]}, "is not a convpgds text checkpoint"),
        (lambda c: c | {"format": "convpgds tensor"}, "is not a convpgds text checkpoint"),
        (lambda c: c | {"format_version": "one"}, "is not a convpgds text checkpoint"),
        (
            lambda c: c | {"format_version": 99},
            f"99, and this release reads up to version {VERSION}",
        ),
        (lambda c: {key: c[key] for key in c if key != "usage"}, "lacks usage"),
        (lambda c: c | {"model": {}}, "do not fit"),
    ],
)
def test_a_foreign_or_newer_file(change, cause, content, path, capsys):
    torch.save(change(content), path)
    assert cause in refusal(capsys, "topics", f"ckpt={path}")


def test_a_path_that_is_no_file(trained, path, capsys):
    assert "no file at" in refusal(capsys, "train", f"resume={path}")
    assert "checkpoints/best.ckpt" in refusal(capsys, "evaluate", f"ckpt={trained}")


def test_a_pickled_call_is_not_made(content, path, tmp_path):
    class Call:
        def __reduce__(self):
            return Path.touch, (tmp_path / "called",)

    torch.save(content | {"extra": Call()}, path)
    with pytest.raises(UserError, match="not a convpgds text checkpoint"):
        read_checkpoint(path)
    assert not (tmp_path / "called").exists()


@pytest.mark.parametrize("part", ["encoder", "head"])
def test_a_stored_target_is_not_imported(part, content, path, tmp_path, capsys, monkeypatch):
    (tmp_path / "stranger.py").write_text("class Part: pass")
    monkeypatch.syspath_prepend(tmp_path)
    content["config"] |= {"imports": ["stranger"], part: {"_target_": "stranger.Part"}}
    torch.save(content, path)
    for command in (["evaluate", f"ckpt={path}"], ["train", f"resume={path}", f"out={tmp_path}"]):
        assert "imports=[stranger]" in refusal(capsys, *command)
    assert "stranger" not in sys.modules


def test_a_stored_interpolation_stays_text(content, path, tmp_path):
    calls, out = [], tmp_path / "run"
    OmegaConf.register_new_resolver("watched", lambda: calls.append(1), replace=True)
    content["config"]["word_vectors"] = content["config"]["evaluation"]["note"] = "${watched:}"
    torch.save(content, path)
    assert main(["evaluate", f"ckpt={path}", "evaluation.baseline=false"]) == 0
    assert main(["train", f"resume={path}", f"out={out}", "evaluation.baseline=false"]) == 0
    assert read_checkpoint(last_of(out))["config"]["word_vectors"] == "${watched:}"
    assert not calls


def test_a_checkpoint_from_a_gpu_opens_without_one(content, path):
    content["config"]["backend"] = content["config"]["trainer"]["accelerator"] = "cuda"
    with patch("torch.serialization.location_tag", return_value="cuda:0"):
        torch.save(content, path)
    assert b"cuda:0" in path.read_bytes()
    assert main(["evaluate", f"ckpt={path}", "evaluation.baseline=false"]) == 0


def test_a_checkpoint_without_progress_predicts_but_does_not_resume(content, path, capsys):
    predictor = to_predictor(content)
    save_checkpoint(path, predictor, None)
    corpus = encode([Document("", "Heat olive oil.")], predictor.codebook)
    pair = predictor, to_predictor(read_checkpoint(path))
    torch.testing.assert_close(*(outputs_of(p, corpus, corpus.test) for p in pair), rtol=0, atol=0)
    assert "cannot be resumed" in refusal(capsys, "train", f"resume={path}")
