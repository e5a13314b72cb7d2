"""All, few, several and no labels, and corpora at the edge of being usable."""

from unittest.mock import Mock

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_class_weight

from convpgds.errors import UserError
from convpgds.evaluation.classification import log_loss, to_probabilities
from convpgds.features.sample import Sample
from convpgds.fitted.checkpoint import read_checkpoint, to_predictor
from convpgds.labels import teacher
from convpgds.labels.teacher import guess_labels
from convpgds.text import Document, encode
from convpgds.training.objective import balance_classes, classification_losses
from convpgds.training.run import train
from tests.training.tiny import best_of, built, corpus_of, learner_for, planted, tiny_settings

LEARNING = ["model.filters=8", "trainer.max_steps=40", "optimizer.learning_rate=0.03"]
LEARNING += ["inference.thinning=1", "inference.burn_in=0", "inference.forgetting=8"]
LEARNING += ["inference.step_size=0.5", "loss.classification_weight=10", "loss.self_training=1"]
COOKING, SAILING = "Heat olive oil. Chop fresh onions.", "Raise both sails. Drop iron anchors."


def fitted(corpus, out, *overrides):
    """The predictor as it comes back from its checkpoint, and the metrics."""
    _, metrics = train(tiny_settings(f"out={out}", *overrides), corpus, say=lambda _: None)
    assert np.isfinite(list(metrics.values())).all()
    return to_predictor(read_checkpoint(best_of(out))), metrics


def predictions(predictor, *texts):
    corpus = encode([Document("", text) for text in texts], predictor.codebook)
    return predictor.labels(predictor.probabilities(corpus, corpus.test))


@pytest.fixture(scope="module")
def scarce():
    """Classes -1 and 1, with a label on 1% of the training documents."""
    names = {"cooking": "-1", "sailing": "1"}
    rows = [(text, names[label]) for text, label in planted(200)]
    cooking, sailing = ([row for row in rows[:150] if row[1] == name] for name in names.values())
    known = [(*row, "train") for row in cooking[:3] + sailing[:3]]
    unknown = [(text, None, "train") for text, _ in rows[:149]] * 4
    return corpus_of(known + unknown + [(*row, "test") for row in rows[150:]])


def test_one_label_in_a_hundred_is_enough(scarce, tmp_path):
    predictor, metrics = fitted(scarce, tmp_path, *LEARNING)
    assert metrics["test/accuracy"] >= 0.8
    assert predictions(predictor, COOKING, SAILING) == [("-1",), ("1",)]


def test_every_step_has_labels_and_the_teacher_guesses_the_rest(scarce):
    stream = built(tiny_settings("loss.self_training=0"), scarce)[1].stream()
    steps = [stream.at(step) for step in range(20)]
    assert any(not step.random.weights.any() for step in steps)
    assert all(step.labelled.weights.all() for step in steps)

    guesses = guess_labels(Sample.of_training(scarce))
    assert not scarce.labelled[guesses.indices].any()
    assert np.isin(guesses.indices, scarce.train).all()
    truth = dict(planted(200))
    is_sailing = [truth[scarce.texts[index]] == "sailing" for index in guesses.indices.tolist()]
    assert np.mean(guesses.probabilities.argmax(1).numpy() == is_sailing) >= 0.8


def test_guessed_classes_turn_the_latent_directions_from_subjects_to_classes(monkeypatch):
    random, n = np.random.default_rng(0), 600
    subjects, classes = random.integers(6, size=n), random.integers(2, size=n)
    of_subject = random.random((n, 120)) < 0.02 + 0.6 * (subjects[:, None] == np.arange(120) % 6)
    of_class = random.random((n, 40)) < 0.02 + 0.15 * (classes[:, None] == np.arange(40) % 2)
    terms = sparse.csr_array(np.hstack([of_subject, of_class]).astype(np.float32))
    monkeypatch.setattr(teacher, "LATENT_SIZE", 3)

    def accuracy(guesses):
        latent = teacher._by_class(terms, guesses[:400])
        return LinearSVC().fit(latent[:400], classes[:400]).score(latent[400:], classes[400:])

    assert accuracy(classes ^ (random.random(n) < 0.2)) > 0.75
    assert accuracy(subjects) < 0.65  # chance, within four standard errors


@pytest.mark.parametrize("n", [2, 20, 50, 100])
def test_one_document_does_not_make_a_teacher_clearly_better(n):
    targets = torch.zeros(n, dtype=torch.long)
    right, one_wrong, two_wrong = (torch.eye(2)[(torch.arange(n) < k).long()] for k in range(3))
    assert not teacher._clearly_better(right, one_wrong, targets)
    assert teacher._clearly_better(right, two_wrong, targets)


def test_the_teacher_reads_a_bounded_number_of_labelled_documents(monkeypatch):
    rows = [(*row, "train") for row in planted()] + [(COOKING, None, "train")]
    corpus, features = corpus_of(rows), Mock(wraps=teacher._features)
    monkeypatch.setattr(teacher, "MAX_DOCUMENTS", 10)
    monkeypatch.setattr(teacher, "_features", features)
    assert guess_labels(Sample.of_training(corpus)).indices.tolist() == [len(rows) - 1]
    assert len(features.call_args.args[1]) == 10 + 1


def test_no_label_reaches_an_unsupervised_model(tmp_path):
    models = []
    for names in ({"cooking": "a", "sailing": "b"}, {"cooking": "b", "sailing": "b"}):
        corpus = corpus_of(
            [(text, names[label], "train") for text, label in planted()[:-1]]
            + [("Oil.", "a", "validation")]
        )
        models.append(fitted(corpus, tmp_path / names["cooking"], "loss=unsupervised")[0].model)
    torch.testing.assert_close(*(model.state_dict() for model in models), rtol=0, atol=0)


@pytest.mark.slow
def test_several_labels_a_document(tmp_path):
    both = f"{COOKING} {SAILING}"
    kinds = [(COOKING, ("food",)), (SAILING, ("sea",)), (both, ("food", "sea"))]
    kinds += [("Nothing much happens here.", ()), (both, None)]
    settings = [*LEARNING, "trainer.max_steps=100", "loss.class_weights=balanced"]
    settings += ["evaluation.baseline=true"]
    predictor, metrics = fitted(corpus_of(kinds * 15), tmp_path, *settings)
    assert metrics["test/micro_f1"] == metrics["baseline/tfidf_micro_f1"] == 1
    texts, labels = zip(*kinds[:4], strict=True)
    assert predictions(predictor, *texts) == list(labels)


def test_balanced_weights_match_scikit_learn_and_reach_the_loss():
    corpus = corpus_of([("a b", label) for label in "xxxxxxyyz"], test_share=0, validation_share=0)
    weights = balance_classes(corpus, "balanced").weights
    targets = corpus.targets(corpus.train)
    expected = compute_class_weight("balanced", classes=np.arange(3), y=targets)
    np.testing.assert_allclose(weights, expected, rtol=1e-6)
    learner = learner_for(corpus, "loss.class_weights=balanced")
    assert torch.equal(learner.class_weights, weights)

    losses = classification_losses(torch.zeros(9, 3), torch.eye(3)[targets], weights, False)
    np.testing.assert_allclose(np.bincount(targets, losses), 3 * np.log(3), rtol=1e-5)


@pytest.mark.parametrize(
    ("labels", "weighting", "expected"),
    [
        (list("xxxxxxyyz"), "null", [7 / 12, 3 / 12, 2 / 12]),
        (list("xxxxxxyyz"), "balanced", [1 / 3] * 3),
        ([("x",)] * 5 + [("x", "y")] * 2 + [()], "null", [8 / 10, 3 / 10]),
        ([("x",)] * 5 + [("x", "y")] * 2 + [()], "balanced", [1 / 2] * 2),
    ],
)
def test_the_head_starts_at_the_frequencies_of_the_classes(labels, weighting, expected):
    corpus = corpus_of([("a b", label) for label in labels], test_share=0, validation_share=0)
    head = learner_for(corpus, f"loss.class_weights={weighting}").model.head
    batch = corpus.batch([0])
    logits = head(batch, torch.zeros(batch.n_positions, head.output.in_features)).detach()
    probabilities = to_probabilities(logits, corpus.codebook.multilabel)
    np.testing.assert_allclose(probabilities[0], expected, rtol=1e-3)


def test_probabilities_are_calibrated_on_the_validation_part(tmp_path):
    corpus = corpus_of(planted(200), validation_share=0.4)
    predictor, _ = fitted(corpus, tmp_path, *LEARNING, "trainer.max_steps=10")
    logits = predictor.logits(corpus, corpus.validation)
    targets = torch.from_numpy(corpus.targets(corpus.validation))
    assert predictor.temperature != 1
    assert log_loss(logits, targets) < log_loss(logits * predictor.temperature, targets)


@pytest.mark.parametrize("method", ["sgmcmc", "gibbs"])
def test_a_samplers_checkpoint_predicts(method, tmp_path):
    settings = f"inference={method}", "trainer.max_steps=10", "inference.burn_in=5"
    predictor, metrics = fitted(corpus_of(planted()), tmp_path, *settings)
    assert metrics["test/accuracy"] == metrics["test/probe_accuracy"] >= 0.8
    assert predictions(predictor, COOKING, SAILING) == [("cooking",), ("sailing",)]


SMALLEST = {
    "three documents": [("Good film.", "pos"), ("Bad film. Very bad.", "neg"), ("ok", "pos")],
    "one word": [("ok", None)],
    "one class": [(text, "only") for text, _ in planted()[:9]],
    "a class only in validation": [
        ("A b.", "x", "train"),
        ("C d.", None, "train"),
        ("A", "y", "val"),
    ],
    "empty test rows": [
        ("A b.", "x", "train"),
        ("C d.", "y", "train"),
        ("", "x", "test"),
        ("...", "y", "test"),
    ],
    "unknown test words and class": [
        ("A b.", "x", "train"),
        ("C d.", "y", "train"),
        ("zxqv", "z", "test"),
    ],
}


@pytest.mark.parametrize("method", ["hybrid", "gibbs"])
@pytest.mark.parametrize("name", SMALLEST)
def test_the_smallest_corpora_train(name, method, tmp_path):
    corpus = corpus_of(SMALLEST[name])
    settings = f"inference={method}", "evaluation.baseline=true", "data.batch_size=null"
    predictor, metrics = fitted(corpus, tmp_path, *settings)
    assert ("test/accuracy" in metrics) == (
        len(corpus.codebook.classes) > 1 and corpus.readable(corpus.test).any()
    )
    proportions = predictor.reader.gather(corpus, np.arange(len(corpus)), lambda r: r.proportions)
    torch.testing.assert_close(proportions.sum(1), torch.ones(len(corpus)))
    if name == "one class":
        with pytest.raises(UserError, match="only one class"):
            predictions(predictor, COOKING)
