"""Stored classifiers with tied themes keep their answers: version 2 samples, and 3 reads words.

`python -m tests.training.test_tied_format` writes the present version's files, which stay as they
are once it is released.
"""

import json
import pickle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from convpgds import ConvPGDS
from convpgds.cli.inputs import with_own_probe
from convpgds.fitted.checkpoint import VERSION
from tests.training.newsroom import keep_labels, newsroom

FIXTURES = Path(__file__).parents[1] / "fixtures"
TEXTS = [*newsroom(4, seed=1)[0], ""]


def stored(version):
    return FIXTURES / f"checkpoint_v{version}" / "tied.ckpt"


@pytest.mark.parametrize(("version", "tolerance"), [(2, 0.1), (3, 1e-4)])  # draws may change
def test_a_stored_classifier_keeps_its_answers_when_saved_again(version, tolerance, tmp_path):
    expected = json.loads(stored(version).with_suffix(".json").read_text("utf-8"))
    ConvPGDS.load(stored(version)).save(tmp_path / "again.ckpt")
    for path in stored(version), tmp_path / "again.ckpt":
        model = ConvPGDS.load(path)
        assert model.predictor_.probe.reads_words == (version == 3)
        *found, of_the_empty_text = model.predict_proba(TEXTS)
        np.testing.assert_allclose(found, expected[:-1], atol=tolerance)
        assert np.isnan(of_the_empty_text).all()


def test_asking_for_samples_keeps_the_probe_of_a_model_that_always_samples():
    predictor = ConvPGDS.load(stored(2)).predictor_
    settings = SimpleNamespace(named=lambda _: {"sample": True})
    training_data = SimpleNamespace(fingerprint=predictor.fingerprint)
    assert with_own_probe(settings, predictor, training_data) is predictor


def test_an_estimator_pickled_with_version_2_opens(monkeypatch):
    model = ConvPGDS.load(stored(2))
    state = model.__getstate__() | {"predictor_": torch.load(stored(2), weights_only=True)}
    monkeypatch.setattr(ConvPGDS, "__getstate__", lambda _: state)
    assert (pickle.loads(pickle.dumps(model)).predict(TEXTS) == model.predict(TEXTS)).all()


if __name__ == "__main__":
    texts, truth, _ = newsroom(90, seed=0)
    stored(VERSION).parent.mkdir(exist_ok=True)
    ConvPGDS().fit(texts, keep_labels(truth, 2)).save(stored(VERSION), overwrite=True)
    content = torch.load(stored(VERSION), weights_only=True)
    content["config"]["out"] = "run"
    torch.save(content, stored(VERSION))
    answers = ConvPGDS.load(stored(VERSION)).predict_proba(TEXTS).round(5).tolist()
    stored(VERSION).with_suffix(".json").write_text(json.dumps(answers) + "\n", "utf-8")
