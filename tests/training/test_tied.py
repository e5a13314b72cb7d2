"""Few labels: a theme for each class where classes follow subjects, and a head where they don't."""

from unittest.mock import patch

import numpy as np
import pytest
import torch

from convpgds import ConvPGDS
from convpgds.cli.main import main
from convpgds.config.overrides import load_settings
from convpgds.config.request import Request
from convpgds.errors import UserError
from convpgds.evaluation.classification import calibration_error
from convpgds.features.reading import Reading
from convpgds.features.sample import Sample
from convpgds.inference.held import HeldSampler
from convpgds.labels.supervision import Supervision
from convpgds.labels.tying import Trial, try_themes
from convpgds.text import Document, encode
from convpgds.training.preparation import plan_run
from tests.training.newsroom import SUBJECTS, keep_labels, newsroom
from tests.training.tiny import assert_same_runs, corpus_of, last_of, metrics_in, write_csv

TEXTS, TRUTH, MOODS = newsroom(300, seed=0)


def planned(labels, *overrides):
    settings = load_settings(Request, ["data=file", *overrides])
    corpus = corpus_of(zip(TEXTS, labels, strict=True), test_share=0, validation_share=0)
    return plan_run(settings, corpus)[0]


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


def test_more_labels_of_one_class_do_not_swell_it_and_labels_hold():
    labels = [name if name == "sport" or j < 12 else None for j, name in enumerate(TRUTH[:150])]
    labels[0] = "science"
    rows = zip(TEXTS, labels + [None] * 150, strict=True)
    corpus = corpus_of(rows, test_share=0, validation_share=0)
    sample = Sample.of_training(corpus)
    classes = Supervision(sample, [], tied=True).classes.argmax(1)[np.argsort(sample.rows)]
    names = np.array(corpus.codebook.classes)[classes]
    assert (TRUTH[0], names[0]) == ("markets", "science")
    assert (names == TRUTH).mean() > 0.95


def test_many_rare_classes_do_not_pass_for_too_few_labels():
    labels = TRUTH[:30] + [f"rare {j}" for j in range(20)] + [None] * 250
    corpus = corpus_of(zip(TEXTS, labels, strict=True), test_share=0, validation_share=0)
    trial = try_themes(Supervision(Sample.of_training(corpus), [], tied=True))
    assert len(trial.by_themes) == 30


@pytest.mark.parametrize(
    ("by_themes", "by_linear", "tied"),
    [(20, 14, True), (20, 20, False), (24, 24, False), (27, 29, True), (27, 30, False)],
)
def test_themes_must_win_clearly_or_draw_with_a_good_score(by_themes, by_linear, tied):
    right = [np.arange(32) < n for n in (by_themes, by_linear)]
    assert Trial(*right, commonest=0.5).favours_themes == tied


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


def test_the_probe_reads_the_mean_of_each_words_odds_and_no_sample():
    predictor = ConvPGDS().fit(TEXTS, keep_labels(TRUTH, 2)).predictor_
    documents = [Document(str(j), text) for j, text in enumerate([TEXTS[0], "", TEXTS[1]])]
    corpus = encode(documents, predictor.codebook)
    model, batch = predictor.model.globals, corpus.batch(corpus.test)
    bounds = batch.entry_offsets[batch.document_offsets].tolist()
    reading = Reading(predictor.reader, batch)
    for j in 0, 2:
        words = batch.words[bounds[j] : bounds[j + 1]]
        rates = [model.filters[word].sum(0) * model.factor_weights.sum(0) for word in words]
        expected = sum(each / each.sum() for each in rates) / len(words)
        torch.testing.assert_close(reading.word_proportions[j], expected)
    assert reading.word_proportions[1].tolist() == pytest.approx(
        [1 / predictor.n_filters] * len(expected)
    )
    plain = predictor.probe.linear.scores(reading.word_proportions.sqrt().numpy())
    with patch.object(HeldSampler, "infer", side_effect=AssertionError):
        for rows in corpus.test, corpus.test[1:2], corpus.test[:0]:
            torch.testing.assert_close(predictor.logits(corpus, rows), plain[rows])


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
