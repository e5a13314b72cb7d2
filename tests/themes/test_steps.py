"""What keeps themes when subjects are faint, and when batches are small."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import normalized_mutual_info_score

from convpgds.config.overrides import load_settings
from convpgds.config.request import Request
from convpgds.features.tfidf import subject_terms
from convpgds.themes.clusters import refine, refine_until_sure
from convpgds.training.preparation import plan_run
from tests.training.tiny import corpus_of, planted


def faint_subjects(n_rows, n_subjects, share):
    """Zipf's words, of which `share` of the rarer ones belong to the row's subject."""
    rng, rows = np.random.default_rng(0), np.arange(n_rows).repeat(36)
    words = (20_000 ** rng.random(len(rows))).astype(int)
    telling = (words >= 100) & (rng.random(len(rows)) < share)
    words = np.where(telling, words - words % n_subjects + rows % n_subjects, words)
    terms = subject_terms(sparse.csr_array((np.ones(len(rows), np.float32), (rows, words))))
    return terms, np.eye(n_subjects, dtype=np.float32)[rng.integers(n_subjects, size=n_rows)]


def test_faint_subjects_emerge_after_the_usual_rounds():
    terms, start = faint_subjects(3000, 10, 0.4)
    usual, longer = (
        normalized_mutual_info_score(np.arange(3000) % 10, method(terms, start).argmax(1))
        for method in (refine, refine_until_sure)
    )
    assert usual < 0.3 < 0.6 < longer


def test_plain_subjects_take_only_the_usual_rounds():
    terms, start = faint_subjects(600, 2, 0.9)
    assert np.array_equal(refine_until_sure(terms, start), refine(terms, start))


@pytest.mark.parametrize(
    ("overrides", "size"),
    [
        (["inference=hybrid"], 0.02),
        (["inference=sgmcmc"], 0.05),
        (["trainer=ddp", "loss=unsupervised"], 0.05),
        (["inference=sgmcmc", "inference.step_size=0.5"], 0.5),
        (["inference=sgmcmc", "start=random"], 0.5),
    ],
)
def test_steps_are_small_with_themes_unless_chosen(overrides, size):
    settings = load_settings(Request, ["model.themes=2", "tie_themes=false", *overrides])
    assert plan_run(settings, corpus_of(planted()))[0].inference.step_size == size
