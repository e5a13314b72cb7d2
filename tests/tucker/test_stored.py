"""Fits stored by each version. `tucker_v1.json` holds what the code of version 1 computed."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from convpgds import HurdleTucker

FIXTURES = Path(__file__).parents[1] / "fixtures"
VERSION_1 = json.loads((FIXTURES / "tucker_v1.json").read_text())


def as_pickled_by_version_1(model):
    """Through a pickle that has settings as dictionaries, and none of the later fields."""
    later = {"likelihood", "dispersion", "subject_effects", "depth", "depths", "depth_unit"}
    later |= {"dispersed", "subjects", "odds", "effects", "effect_shape", "times", "reason"}
    fit = model.fit_
    fit.settings, fit.source = fit.settings.arguments(), {}
    states = [state for chain in fit.chains for state in (chain.state, *chain.draws)]
    for fields in (fit.settings, *map(vars, (model, fit, fit.tensor, fit.prior, *states))):
        for name in later & set(fields):
            del fields[name]
    return pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize("pickled", [False, True])
def test_a_version_1_fit_opens_and_resumes_with_the_same_draws(pickled, tmp_path):
    model = HurdleTucker.load(FIXTURES / "tucker_v1.ckpt")
    model = as_pickled_by_version_1(model) if pickled else model
    assert model.get_params()["likelihood"] == "poisson"
    assert model.fit_.tensor.ordered_times().tolist() == [1, 2, 3]
    assert model.factors()["site"].index.tolist() == ["north", "south"]
    assert model.impute()[["site", "day"]].to_numpy().tolist() == [["south", 3]]
    model.save(tmp_path / "fit.ckpt")
    trace = HurdleTucker.load(tmp_path / "fit.ckpt").resume(sweeps=12).trace()
    assert trace["log_likelihood"].tolist() == pytest.approx(VERSION_1["resumed"])


def test_a_seed_gives_the_poisson_fit_of_version_1():
    counts = np.arange(60).reshape(5, 4, 3) % 7 * 11
    model = HurdleTucker(3, likelihood="poisson", warmup=20, sweeps=4, chains=1, heldout=0.2).fit(
        counts
    )
    assert model.trace()["log_likelihood"].tolist() == pytest.approx(VERSION_1["fresh"])
    metrics = model.metrics()
    assert {name: metrics[name] for name in VERSION_1["metrics"]} == pytest.approx(
        VERSION_1["metrics"]
    )


def test_a_version_2_fit_opens_and_resumes():
    model = HurdleTucker.load(FIXTURES / "tucker_v2.ckpt")
    assert (model.likelihood, model.fit_.tensor.depth) == ("negative_binomial", "total")
    assert model.fit_.chains[0].state.effects.shape == (2, 2, 1)
    assert len(model.impute()) == 2 * 3
    assert len(model.resume(sweeps=4).trace()) == 4 + 4


def test_a_version_3_fit_opens_and_resumes():
    model = HurdleTucker.load(FIXTURES / "tucker_v3.ckpt")
    assert model.fit_.tensor.ordered_times().index.tolist() == ["before", "after"]
    assert "negative binomial. The counts vary more" in model.fit_.describe_likelihood()
    assert len(model.resume(sweeps=4).trace()) == 2 * (4 + 4)


def test_an_older_fit_keeps_its_labels_and_says_that_their_order_is_the_files():
    model = HurdleTucker.load(FIXTURES / "tucker_v1.ckpt")
    model.fit_.tensor.labels["day"] = labels = ["Mie\u0301", "NA", "Mi\xe9"]
    model = as_pickled_by_version_1(model)
    assert model.fit_.tensor.ordered_times().index.tolist() == labels
    assert "data.time_order" in model.warnings()[0]
    cells = model.fit_.tensor.labelled(np.zeros((3, len(model.fit_.tensor.shape)), int))
    assert model.impute(cells.assign(day=labels))["day"].tolist() == labels
