"""Checkpoints of format version 2 must keep their themes, their shares and their progress.

`python -m tests.themes.test_format` writes the stored files. Once a version is released, its
files stay as they are, and a change that breaks these tests needs a new version.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import torch

from convpgds import ConvPGDS
from convpgds.cli.main import main
from convpgds.fitted.checkpoint import read_checkpoint
from tests.themes.texts import collection
from tests.training.tiny import last_of, metrics_in, run_train, write_csv

FOLDER = Path(__file__).parents[1] / "fixtures" / "checkpoint_v2"
TEXTS = ["Simmer the garlic with butter.", "The crew and the anchor. Then the loans.", ""]
METHODS, STEPS = ("hybrid", "gibbs"), 6


def results_of(path):
    model = ConvPGDS.load(path)
    return {
        "themes": model.themes().to_dict("records"),
        "shares": model.transform_themes(TEXTS).astype(float).round(5).to_numpy().tolist(),
        "probabilities": model.predict_proba(TEXTS).round(5).tolist(),
    }


@pytest.mark.parametrize("method", METHODS)
def test_a_stored_checkpoint_opens_whole(method):
    expected = json.loads((FOLDER / f"{method}.json").read_text("utf-8"))
    found = results_of(FOLDER / f"{method}.ckpt")
    assert found.pop("themes") == [t | {"count": None, "subthemes": []} for t in expected["themes"]]
    tolerance = {"hybrid": 1e-4, "gibbs": 0.1}[method]  # a sampler's draws may change
    for name, values in found.items():
        np.testing.assert_allclose(values[:-1], expected[name][:-1], atol=tolerance)
        assert np.isnan(values[-1]).all()  # the empty text


@pytest.mark.parametrize("method", METHODS)
def test_a_stored_checkpoint_resumes(method, tmp_path):
    files = f"resume={FOLDER / method}.ckpt", f"data.path={FOLDER / 'data.csv'}", f"out={tmp_path}"
    assert main(["train", *files, f"trainer.max_steps={STEPS + 1}"]) == 0
    metrics = metrics_in(tmp_path)
    assert (metrics["train/steps"], metrics["themes/count"]) == (STEPS + 1, 3)


def test_a_released_gibbs_run_resumes_on_copies_signatures_and_non_answers(tmp_path):
    """It read every row, in the file's order, and skipped no word."""
    folder = FOLDER.with_name("checkpoint_v3_copies")
    files = f"resume={folder / 'last.ckpt'}", f"data.path={folder / 'data.csv'}", f"out={tmp_path}"
    assert main(["train", *files, "tolerance=null", f"trainer.max_steps={STEPS + 2}"]) == 0
    before, after = (ConvPGDS.load(path) for path in (folder / "last.ckpt", last_of(tmp_path)))
    assert metrics_in(tmp_path)["train/steps"] == STEPS + 2
    assert after.predictor_.codebook == before.predictor_.codebook
    texts = [text for text, _ in collection(n=9, seed=1)]
    found = [model.transform_themes(texts).to_numpy().argmax(1) for model in (before, after)]
    assert found[0].tolist() == found[1].tolist()
    assert len(set(found[0])) == 3


def write_fixtures():
    FOLDER.mkdir(exist_ok=True)
    data = write_csv(FOLDER / "data.csv", collection(n=30, sentences=2))
    settings = ["model.themes=3", "model.filters=4", f"trainer.max_steps={STEPS}"]
    for method in METHODS:
        with TemporaryDirectory() as out:
            run_train(data, Path(out), f"inference={method}", "evaluation.sweeps=400", *settings)
            content = read_checkpoint(last_of(Path(out)))
        content["config"]["out"], content["config"]["data"]["path"] = "run", data.name
        torch.save(content, FOLDER / f"{method}.ckpt")
        results = results_of(FOLDER / f"{method}.ckpt")
        (FOLDER / f"{method}.json").write_text(json.dumps(results) + "\n", "utf-8")


if __name__ == "__main__":
    write_fixtures()
