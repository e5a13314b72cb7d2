"""Checkpoints of format version 1 must keep opening, predicting and resuming.

`python -m tests.training.test_format` writes the stored files. Once a version is released, its
files stay as they are, and a change that breaks these tests needs a new version.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import torch

from convpgds.cli.main import main
from convpgds.fitted.checkpoint import read_checkpoint, to_predictor
from convpgds.text import Document, encode
from tests.training.tiny import last_of, metrics_in, planted, run_train, write_csv

FOLDER = Path(__file__).parents[1] / "fixtures" / "checkpoint_v1"
TEXTS = ["Heat olive oil. Chop fresh onions.", "Raise both sails. Drop iron anchors.", ""]
STEPS = 20


def results_of(path):
    predictor = to_predictor(read_checkpoint(path))
    corpus = encode([Document("", text) for text in TEXTS], predictor.codebook)
    return {
        "probabilities": predictor.probabilities(corpus, corpus.test).round(5).tolist(),
        "proportions": predictor.reader.gather(corpus, corpus.test, lambda r: r.proportions)
        .double()
        .round(decimals=5)
        .tolist(),
    }


@pytest.mark.parametrize("method", ["hybrid", "gibbs"])
def test_a_stored_checkpoint_predicts_as_it_did(method):
    expected = json.loads((FOLDER / f"{method}.json").read_text("utf-8"))
    tolerance = {"hybrid": 1e-4, "gibbs": 0.1}[method]  # a sampler's draws may change
    expected["probabilities"][-1] = [np.nan] * len(expected["probabilities"][-1])  # the empty text
    for name, values in results_of(FOLDER / f"{method}.ckpt").items():
        np.testing.assert_allclose(values, expected[name], atol=tolerance)


@pytest.mark.parametrize("method", ["hybrid", "gibbs"])
def test_a_stored_checkpoint_resumes(method, tmp_path):
    files = f"resume={FOLDER / method}.ckpt", f"data.path={FOLDER / 'data.csv'}", f"out={tmp_path}"
    assert main(["train", *files, f"trainer.max_steps={STEPS + 1}"]) == 0
    assert metrics_in(tmp_path)["train/steps"] == STEPS + 1


def write_fixtures():
    FOLDER.mkdir(exist_ok=True)
    data = write_csv(FOLDER / "data.csv", planted(16))
    settings = ["model.filters=4", f"trainer.max_steps={STEPS}", "optimizer.learning_rate=0.03"]
    settings += ["inference.burn_in=10", "evaluation.sweeps=400"]
    for method in ("hybrid", "gibbs"):
        with TemporaryDirectory() as out:
            run_train(data, Path(out), f"inference={method}", *settings)
            content = read_checkpoint(last_of(Path(out)))
        content["config"]["out"], content["config"]["data"]["path"] = "run", data.name
        torch.save(content, FOLDER / f"{method}.ckpt")
        results = results_of(FOLDER / f"{method}.ckpt")
        (FOLDER / f"{method}.json").write_text(json.dumps(results) + "\n", "utf-8")


if __name__ == "__main__":
    write_fixtures()
