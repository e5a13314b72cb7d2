"""Few labels: one route, with a theme for each class and a cross-validated classifier."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import torch

from convpgds import ConvPGDS
from convpgds.cli.main import main
from convpgds.config.overrides import load_settings
from convpgds.config.request import Request
from convpgds.errors import UserError
from convpgds.evaluation.classification import calibration_error
from convpgds.features.sample import Sample
from convpgds.inference.held import HeldSampler
from convpgds.labels.outsiders import _likeliest_set
from convpgds.labels.supervision import Supervision
from convpgds.training.preparation import build, plan_run
from tests.training.newsroom import SUBJECTS, keep_labels, newsroom
from tests.training.tiny import assert_same_runs, best_of, corpus_of, last_of, metrics_in, write_csv

TEXTS, TRUTH, MOODS = newsroom(300, seed=0)


def planned(labels, *overrides):
    settings = load_settings(Request, ["data=file", *overrides])
    corpus = corpus_of(zip(TEXTS, labels, strict=True), test_share=0, validation_share=0)
    return plan_run(settings, corpus)[0]


def test_subjects_get_themes():
    settings = planned(keep_labels(TRUTH, 8))
    assert settings.tie_themes
    assert (settings.model.themes, settings.inference.method) == (3, "gibbs")


def test_a_mood_that_cuts_across_subjects_is_learned_by_the_same_route():
    model = ConvPGDS().fit(TEXTS, keep_labels(MOODS, 30))
    texts, _, moods = newsroom(150, seed=1)
    assert model.predictor_.plan.tie_themes
    assert model.score(texts, moods) > 0.85


@pytest.mark.parametrize(
    "override",
    [
        *("tie_themes=false", "model.themes=0", "inference=hybrid", "inference=gibbs"),
        *("head=mean", "loss.self_training=0", "loss=unsupervised", "trainer.max_steps=500"),
    ],
)
def test_a_choice_of_the_other_route_is_kept(override):
    settings = planned(keep_labels(TRUTH, 2), override)
    assert (settings.tie_themes, settings.model.themes) == (False, 0)


def test_many_labels_keep_the_head_unless_told():
    assert not planned(TRUTH).tie_themes
    assert planned(TRUTH, "tie_themes=true").model.themes == 3
    with pytest.raises(UserError, match=r"model\.themes is under 3"):
        planned(TRUTH, "tie_themes=true", "model.themes=2")


def test_themes_fit_inside_given_filters_and_leave_room_for_free_ones():
    assert planned(keep_labels(TRUTH, 2), "model.filters=5").model.filters == 5
    settings = planned(keep_labels(TRUTH, 2), "model.themes=5")
    assert (settings.tie_themes, settings.model.themes) == (True, 5)


def test_more_labels_of_one_class_do_not_swell_it_and_labels_hold():
    labels = [name if name == "sport" or j < 12 else None for j, name in enumerate(TRUTH[:150])]
    labels[0] = "science"
    rows = zip(TEXTS, labels + [None] * 150, strict=True)
    corpus = corpus_of(rows, test_share=0, validation_share=0)
    sample = Sample.of_training(corpus)
    classes = Supervision(sample, [], tied=True).lesson.memberships.argmax(1)[
        np.argsort(sample.rows)
    ]
    names = np.array(corpus.codebook.classes)[classes]
    assert (TRUTH[0], names[0]) == ("markets", "science")
    assert (names == TRUTH).mean() > 0.95


def test_a_classs_only_label_is_learned_but_never_hidden():
    labels = TRUTH[:30] + [f"rare {j}" for j in range(20)] + [None] * 250
    corpus = corpus_of(zip(TEXTS, labels, strict=True), test_share=0, validation_share=0)
    lesson = Supervision(Sample.of_training(corpus), [], tied=True).lesson
    assert (lesson.labelled.sum(), (lesson.folds >= 0).sum()) == (50, 30)


def test_the_plan_promises_a_score_only_if_a_label_can_be_hidden():
    assert "None is scored" in planned(keep_labels(TRUTH, 1)).describe()
    assert "scored by cross-validation" in planned(keep_labels(TRUTH, 2)).describe()


def test_a_hidden_label_has_no_say_in_its_own_score():
    corpus = corpus_of(zip(TEXTS, keep_labels(TRUTH, 5), strict=True), test_share=0)
    lesson = Supervision(Sample.of_training(corpus), [], tied=True).lesson
    hidden = next(lesson.hidden_sets())
    swapped = np.where(hidden[:, None], np.roll(lesson.marks, 1, axis=1), lesson.marks)
    first, second = (
        each.hiding(hidden).opinions(lesson.inputs.take(hidden))
        for each in (lesson, replace(lesson, marks=swapped))
    )
    np.testing.assert_array_equal(first, second)


def test_proportions_come_from_the_text_and_not_from_the_labels():
    texts, truth, _ = newsroom(900, seed=2)
    rows = [j for j, name in enumerate(truth) if name == "sport" or j < 60]
    texts, truth = [texts[j] for j in rows], [truth[j] for j in rows]
    assert ConvPGDS().fit(texts, keep_labels(truth, 3)).score(texts, truth) > 0.95


def test_a_class_of_several_subjects_is_not_taken_for_other():
    texts, truth, _ = newsroom(600, seed=3)
    rows = [j for j, name in enumerate(truth) if name != "science" or j < 90]
    texts, truth = [texts[j] for j in rows], [truth[j] for j in rows]
    labels = [name if name == "science" else "news" for name in truth]
    table = ConvPGDS().fit(texts, keep_labels(labels, 6)).classify(texts)
    assert (table["label"] == labels).mean() > 0.95
    assert (table["status"] == "other").mean() < 0.05


def test_most_of_a_class_is_not_other_for_having_only_one_of_its_five_labels(monkeypatch):
    monkeypatch.setattr("convpgds.labels.outsiders.LEAST_RIVALS", 1)
    texts, truth, _ = newsroom(600, seed=3)
    rows = [j for j, name in enumerate(truth) if name != "markets" or j < 90]
    texts, truth = [texts[j] for j in rows], [truth[j] for j in rows]
    labels = [None] * len(rows)
    for subject, label, n in (
        ("sport", "news", 1),
        ("markets", "news", 4),
        ("science", "science", 5),
    ):
        for j in np.flatnonzero(np.array(truth) == subject)[:n]:
            labels[j] = label
    table = ConvPGDS().fit(texts, labels).classify(texts)
    assert (table["status"] == "other").mean() < 0.05


def test_a_subject_that_no_label_covers_is_other_and_keeps_its_best_guess():
    labels = [None if name == "science" else name for name in keep_labels(TRUTH, 12)]
    texts, truth, _ = newsroom(150, seed=1)
    table = ConvPGDS().fit(TEXTS, labels).classify(texts)
    assert ((table["status"] == "other") == (np.array(truth) == "science")).mean() > 0.9
    assert table["label"].notna().all()


@pytest.mark.parametrize(("given", "status"), [(None, "non_answer"), ("declined", "ok")])
def test_a_non_answer_joins_no_class_unless_one_has_a_label(given, status, tmp_path):
    texts = TEXTS + ["Don't know", "no idea"] * 15
    labels = [*keep_labels(TRUTH, 5), given, given] + [None] * 28
    ConvPGDS().fit(texts, labels).save(tmp_path / "model.ckpt")
    table = ConvPGDS.load(tmp_path / "model.ckpt").classify(["don't know"])
    assert table[["label", "status"]].values.tolist() == [[given, status]]


def test_rivals_that_are_too_small_to_judge_alone_are_judged_together():
    parts, counts, allowed = np.full((1, 3), 0.2), np.array([8.0]), np.ones(3, bool)
    shunned, drawing = np.full(3, -0.6), np.array([-0.6, -0.6, -6.0])
    assert not _likeliest_set(np.arange(3) == 0, shunned, parts, counts).any()
    assert _likeliest_set(allowed, shunned, parts, counts).all()
    assert _likeliest_set(allowed, drawing, parts, counts).tolist() == [True, True, False]


@pytest.mark.slow
def test_five_hundred_classes():
    random, truth = np.random.default_rng(0), [f"c{j % 500}" for j in range(5000)]
    spelled = [name.translate(str.maketrans("0123456789", "bdfgklmnpr")) for name in truth]
    texts = [" ".join(own + end for end in random.choice(list("aeiou"), 4)) for own in spelled]
    model = ConvPGDS(overrides=["trainer.max_steps=2"]).fit(texts, keep_labels(truth, 2))
    assert model.predictor_.plan.tie_themes
    assert model.score(texts[1000:2000], truth[1000:2000]) > 0.95


def test_several_labels_a_document():
    tags = [[subject, mood] for subject, mood in zip(TRUTH, MOODS, strict=True)]
    model = ConvPGDS().fit(TEXTS, tags[:60] + [None] * 240)
    texts, truth, moods = newsroom(150, seed=1)
    assert model.predictor_.plan.tie_themes
    assert model.score(texts, [list(pair) for pair in zip(truth, moods, strict=True)]) > 0.7


@pytest.mark.parametrize("n", [1, 8])
def test_few_labels_classify_new_text_and_explain_it(n):
    model = ConvPGDS().fit(TEXTS, keep_labels(TRUTH, n))
    texts, truth, _ = newsroom(150, seed=1)
    assert model.score(texts, truth) > 0.9
    targets = torch.tensor([model.classes_.tolist().index(name) for name in truth])
    assert calibration_error(torch.from_numpy(model.predict_proba(texts)).log(), targets) < 0.1
    for theme in model.themes().itertuples():
        assert {each["word"] for each in theme.words[:5]} <= set(SUBJECTS[theme.name])
    (why,) = model.explain(texts[:1])
    assert why.bias + why.words["share"].sum() == pytest.approx(why.logit, abs=1e-4)
    assert set(why.phrases["text"][0].lower().split()) & set(SUBJECTS[why.label])


def test_the_classifier_that_is_shipped_is_the_one_that_is_validated():
    corpus = corpus_of(zip(TEXTS, keep_labels(TRUTH, 4), strict=True), test_share=0)
    request = load_settings(Request, ["data=file"])
    supervision = plan_run(request, corpus)[1]
    lesson, sample = supervision.lesson, supervision.sample
    expected = lesson.opinions(lesson.inputs) @ lesson.cross_validate(sample.copies)[0]
    predictor = build(plan_run(request, corpus)[0], supervision)[0].finished()
    with patch.object(HeldSampler, "infer", side_effect=AssertionError):
        np.testing.assert_allclose(predictor.logits(corpus, sample.rows), expected, atol=1e-4)


def test_every_label_is_scored_and_learned_and_its_row_keeps_it(tmp_path):
    labels = keep_labels(TRUTH, 5)
    labels[0] = "science"  # against its text
    data = write_csv(tmp_path / "news.csv", zip(TEXTS, labels, strict=True))
    copy = write_csv(tmp_path / "copy.csv", zip(TEXTS, labels, strict=True))
    assert main(["train", f"data.path={data}", f"out={tmp_path}/run", "data.workers=1"]) == 0
    metrics, ckpt = metrics_in(tmp_path / "run"), f"ckpt={best_of(tmp_path / 'run')}"
    assert metrics["cross_validation/accuracy"] == pytest.approx(14 / 15)
    assert metrics["cross_validation/tfidf_accuracy_low"] < metrics["cross_validation/accuracy"]
    assert "test/accuracy" not in metrics

    def coded(path, *more):
        out = tmp_path / "coded.csv"
        assert (
            main(["predict", ckpt, f"data.path={path}", f"out={out}", "overwrite=true", *more]) == 0
        )
        return pd.read_csv(out)

    assert coded(data).loc[0, ["label", "confidence", "status"]].tolist() == ["science", 1, "ok"]
    assert coded(copy, "keep_labels=true")["confidence"][0] == 1
    table = coded(copy, "threshold=0.95")
    np.testing.assert_allclose(table["confidence"], table.filter(like="p_").max(axis=1), 1e-5)
    assert table["confidence"][0] < 1
    assert 0 < (table["status"] == "unsure").sum() < len(table)
    assert ((table["status"] == "unsure") == (table["confidence"] < 0.95)).all()


@pytest.mark.slow
def test_the_command_scores_a_baseline_and_resumes_exactly(tmp_path):
    data = write_csv(tmp_path / "news.csv", zip(TEXTS, TRUTH, strict=True))
    whole, parts = tmp_path / "whole", tmp_path / "parts"
    common = ["train", f"data.path={data}", "data.labelled=12", "data.workers=1"]
    assert main([*common, f"out={whole}", "trainer.max_steps=4"]) == 0
    assert main([*common, f"out={parts}", "trainer.max_steps=2"]) == 0
    assert main(["train", f"resume={last_of(parts)}", "tie_themes=false"]) == 2
    assert main(["train", f"resume={last_of(parts)}", "trainer.max_steps=4"]) == 0
    assert_same_runs(whole, parts)
    metrics = metrics_in(whole)
    assert metrics["test/accuracy"] > max(metrics["baseline/tfidf_accuracy"], 0.9)
