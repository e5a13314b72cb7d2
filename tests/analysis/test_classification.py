import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from convpgds.evaluation.classification import (
    calibration_error,
    classification_scores,
    log_loss,
    to_probabilities,
)
from convpgds.labels.calibration import fit_temperature


def draw(n, n_classes, multilabel, seed=0):
    """Logits, and targets drawn from them, so that they are calibrated."""
    rng = torch.Generator().manual_seed(seed)
    logits = 2 * torch.randn(n, n_classes, generator=rng)
    if multilabel:
        return logits, torch.bernoulli(logits.sigmoid(), generator=rng)
    return logits, torch.multinomial(logits.softmax(1), 1, generator=rng)[:, 0]


@pytest.mark.filterwarnings("ignore:::sklearn")
@settings(max_examples=30)
@given(st.integers(1, 20), st.integers(2, 5), st.booleans(), st.integers(0, 99))
def test_scores_equal_scikit_learns(n, n_classes, multilabel, seed):
    logits, targets = draw(n, n_classes, multilabel, seed)
    if not multilabel and seed % 2:
        targets[0] = n_classes  # a class that training never saw
    predicted = logits > 0 if multilabel else logits.argmax(1)
    scores = classification_scores(logits, targets)
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(targets, predicted))
    for average in ("macro", "micro"):
        expected = metrics.f1_score(targets, predicted, average=average, zero_division=0)
        assert scores[f"{average}_f1"] == pytest.approx(expected)


def test_the_interval_is_wilsons():
    scores = classification_scores(
        torch.tensor([[1.0, 0]] * 100), torch.tensor([0] * 85 + [1] * 15)
    )
    assert (scores["accuracy_low"], scores["accuracy_high"]) == pytest.approx(
        (0.7672, 0.9069), abs=1e-4
    )


def test_log_loss_equals_scikit_learns_on_known_classes():
    logits, targets = draw(50, 3, False)
    expected = metrics.log_loss(targets[1:], to_probabilities(logits[1:].double(), False))
    targets[0] = 3
    assert log_loss(logits, targets) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("multilabel", [False, True])
def test_a_temperature_undoes_overconfidence(multilabel):
    logits, targets = draw(10_000, 3, multilabel)
    assert fit_temperature(3 * logits, targets) == pytest.approx(3, rel=0.06)  # 4 standard errors
    assert calibration_error(logits, targets) < 0.02
    assert calibration_error(3 * logits, targets) > 0.1


def test_a_temperature_stays_modest_on_little_evidence():
    logits = torch.tensor([[1.0, -1.0]])
    assert fit_temperature(logits[:0], torch.tensor([0])[:0]) == 1
    assert abs(np.log(fit_temperature(logits, torch.tensor([0])))) < 1


def test_the_micro_f1_interval_matches_the_spread_over_samples():
    samples = [classification_scores(*draw(100, 5, True, seed)) for seed in range(200)]
    margins = [(each["micro_f1_high"] - each["micro_f1_low"]) / 2 for each in samples]
    spread = np.std([each["micro_f1"] for each in samples])
    assert np.mean(margins) == pytest.approx(1.96 * spread, rel=0.2)  # 4 standard errors


def test_a_few_perfect_documents_leave_micro_f1_uncertain():
    targets = torch.eye(3).repeat(3, 1)
    scores = classification_scores(2 * targets - 1, targets)
    assert (scores["micro_f1_low"], scores["micro_f1_high"]) == pytest.approx((2 / 3, 1))
