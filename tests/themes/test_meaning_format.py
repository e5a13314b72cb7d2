"""Checkpoints of format version 4, which read vectors, must keep their answers.

`python -m tests.themes.test_meaning_format` writes the stored files, which stay as they are once
the version is released.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from convpgds import ConvPGDS
from tests.features.encoders import Lexicon
from tests.themes.texts import ENGLISH, collection
from tests.training.newsroom import keep_labels

FOLDER = Path(__file__).parents[1] / "fixtures" / "checkpoint_v4"
ENCODER = Lexicon(ENGLISH)
NEW = [text for text, _ in collection(n=6, sentences=1, seed=1)]
SMALL = [f"encoder.{name}_size=8" for name in ("embedding", "hidden", "context")]
KINDS = {  # labels a class, and settings
    "subthemes": (0, ["model.subthemes=6", "inference.chains=2"]),
    "tied": (3, []),
    "head": (10, ["tie_themes=false", "trainer.max_steps=6", "model.filters=4", *SMALL]),
}


def opened(path):
    return ConvPGDS.load(path, sentence_encoder=ENCODER)


def answers(model):
    chances = model.predict_proba(NEW) if model.predictor_.codebook.classes else np.zeros(0)
    return {
        "themes": model.themes().to_dict("records"),
        "heaviest": model.documents(NEW)["theme"].tolist(),
        "chances": chances.astype(float).round(5).tolist(),
        "chains": len(model.predictor_.chains),
    }


@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_checkpoint_keeps_its_answers_when_saved_again(kind, tmp_path):
    expected = json.loads((FOLDER / f"{kind}.json").read_text("utf-8"))
    chances = expected.pop("chances")
    opened(FOLDER / f"{kind}.ckpt").save(tmp_path / "again.ckpt")
    for path in FOLDER / f"{kind}.ckpt", tmp_path / "again.ckpt":
        found = answers(opened(path))
        np.testing.assert_allclose(found.pop("chances"), chances, atol=1e-4)
        assert found == expected


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    texts, subjects = map(list, zip(*collection(n=90, sentences=1), strict=True))
    for kind, (per_class, overrides) in KINDS.items():
        model = ConvPGDS(n_themes=3, sentence_encoder=ENCODER, overrides=overrides)
        model.fit(texts, keep_labels(np.array(subjects), per_class) if per_class else None)
        model.save(path := FOLDER / f"{kind}.ckpt", overwrite=True)
        content = torch.load(path, weights_only=True)
        content["config"]["out"] = "run"
        torch.save(content, path)
        path.with_suffix(".json").write_text(json.dumps(answers(opened(path))) + "\n", "utf-8")
