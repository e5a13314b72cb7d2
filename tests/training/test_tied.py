"""Few labels: a theme for each class where classes follow subjects, and a head where they don't."""

import numpy as np
import pytest
import torch

from convpgds import ConvPGDS
from convpgds.cli.main import main
from convpgds.config import load_settings
from convpgds.errors import UserError
from convpgds.evaluation.classification import calibration_error
from convpgds.initialise.guides import gather_guides
from convpgds.initialise.spreading import spread
from convpgds.settings import RunSettings
from convpgds.training.planning import plan
from tests.training.newsroom import SUBJECTS, keep_labels, newsroom
from tests.training.tiny import assert_same_runs, corpus_of, last_of, metrics_in, write_csv

TEXTS, TRUTH, MOODS = newsroom(300, seed=0)


def planned(labels, *overrides):
    settings = load_settings(RunSettings, ["data=file", *overrides])
    corpus = corpus_of(zip(TEXTS, labels, strict=True), test_share=0, validation_share=0)
    return plan(settings, corpus, say=lambda _: None)


def test_subjects_get_themes():
    settings = planned(keep_labels(TRUTH, 8))
    assert settings.tie_themes
    assert (settings.model.themes, settings.inference.method) == (3, "gibbs")


def test_a_mood_that_cuts_across_subjects_keeps_the_head():
    settings = planned(keep_labels(MOODS, 30))
    assert (settings.tie_themes, settings.model.themes) == (False, 0)
    assert settings.inference.method == "hybrid"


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


def test_uneven_labels_give_uneven_themes_and_labels_hold():
    labels = [name if name == "sport" else "other" for name in TRUTH[:150]] + [None] * 150
    labels[TRUTH.index("sport")] = "other"
    corpus = corpus_of(zip(TEXTS, labels, strict=True), test_share=0, validation_share=0)
    guides = gather_guides(RunSettings(tie_themes=True), corpus)
    memberships = spread(guides)
    assert (memberships[:150].argmax(1) == corpus.targets(np.arange(150))).all()
    assert memberships[:, 1].mean() == pytest.approx(labels.count("sport") / 150, abs=0.03)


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
