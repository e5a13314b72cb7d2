"""Evidence in theta's prior. `test_themes_geweke.py` shows that the sampler is exact with it."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from torch.testing import assert_close

from convpgds.inference import gibbs, held
from convpgds.inference.elbo import count_from_draw, elbo
from convpgds.inference.held import HeldSampler
from convpgds.inference.local import LocalSampler
from convpgds.inference.settings import InferenceSettings
from convpgds.inference.sgmcmc import GlobalStepper, sample_batch
from convpgds.inference.themes import estimate_thetas, theta_posterior
from convpgds.kernels.batch import group_sums
from convpgds.model.settings import ModelSettings
from convpgds.model.state import Globals
from convpgds.networks.assembly import mean_weights
from convpgds.networks.encoder import ConvRecurrentEncoder
from convpgds.networks.halves import halves
from tests.worlds import (
    CPU,
    REFERENCE,
    by_copy,
    paired_mismatches,
    random_evidence,
    random_model,
    random_text,
    squash,
)

LENGTHS = [[1, 5, 2], [3], [], [4]]
METHODS = ["gibbs", "sgmcmc", "hybrid"]


def uneven_model(directions=2, filters=5, themes=3):
    model = random_model(directions, filters, themes=themes)
    model.reset_usual_shares()
    return model


def informed_text(themes=3, copies=1):
    batch = random_text(LENGTHS, copies=copies)
    return replace(batch, evidence=random_evidence(len(LENGTHS), themes, copies))


def model_of_like_themes(sizes):
    """Words cannot tell its themes apart."""
    model = Globals(ModelSettings(2, len(sizes) + 1, themes=len(sizes), background=1), 4)
    counts = 1000 * torch.tensor(sizes).expand(4, -1)
    model.start_themes(counts, torch.zeros(4), torch.zeros(4, dtype=torch.bool), 0)
    model.filters.fill_(1 / 12)
    return model


def encoder_of(model, **options):
    torch.manual_seed(0)
    return ConvRecurrentEncoder(model, 4, 4, 2, **options)


def one_step(method, model, batch):
    """In place. Returns the counts."""
    sampler, inference = LocalSampler(CPU, model), InferenceSettings(method=method)
    if method == "gibbs":
        return gibbs.iterate(sampler, inference, [batch], [], 0)
    if method == "sgmcmc":
        counts = sample_batch(sampler, inference, batch, 0)
    else:
        bound = elbo(sampler, inference, batch, encoder_of(model)(batch, model), 0)
        assert bound.loss.isfinite()
        counts = count_from_draw(sampler, inference, batch, bound.draw, 0)
    GlobalStepper(model, inference).update(CPU, model, counts, 1.0, 0, 0)
    return counts


@settings(max_examples=25)
@given(st.lists(st.tuples(st.floats(1e-3, 1), st.floats(0, 500)), min_size=1, max_size=6))
def test_a_pseudo_count_buys_as_much_of_any_theme(themes):
    sizes, counts = zip(*themes, strict=True)
    model, evidence = model_of_like_themes(sizes), torch.tensor([counts])
    shapes, rates = model.theta_prior(replace(random_text([[2]]), evidence=evidence))
    alpha, v = model.settings.theme_prior, model.factor_weights.sum(0)[1:]
    dirichlet = len(sizes) * alpha * v / v.sum() + evidence
    assert_close(shapes, alpha + evidence)
    assert_close(v / v.sum() * shapes / rates, dirichlet / dirichlet.sum())


@pytest.mark.parametrize("method", METHODS)
def test_evidence_of_zeros_is_none_and_no_step_moves_the_usual_shares(method):
    batch, models = random_text(LENGTHS), [uneven_model(), uneven_model()]
    without = one_step(method, models[0], batch)
    zeros = one_step(method, models[1], replace(batch, evidence=torch.zeros(4, 3)))
    assert_close(zeros, without, rtol=0, atol=0)
    assert_close(*(model.state_dict() for model in models), rtol=0, atol=0)
    assert torch.equal(models[1].usual_shares, uneven_model().usual_shares)


def text_for_the_small_theme(copies):
    evidence = torch.tensor([[0.0, 0, 20]]).expand(copies, -1)
    return replace(random_text([[3, 2]], copies=copies), evidence=evidence)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_gives_tokens_to_the_small_theme_that_the_evidence_names(method):
    model, batch = model_of_like_themes([0.9, 0.09, 0.01]), text_for_the_small_theme(100)
    cells = one_step(method, deepcopy(model), batch).cells
    assert (cells % 4 == 3).float().mean() > 0.9
    cells = one_step(method, model, replace(batch, evidence=None)).cells
    assert (cells % 4 == 3).float().mean() < 0.1


def test_so_does_every_reading_of_a_new_document():
    model, batch = model_of_like_themes([0.9, 0.09, 0.01]), text_for_the_small_theme(1)
    readings = [
        HeldSampler(CPU, model, 2, 50).infer(batch).mean_counts,
        model.dynamics_given(estimate_thetas(model, batch)).bases()[0],
    ]
    for response in (True, False):
        readings.append(mean_weights(encoder_of(model, filter_response=response)(batch, model)))
    for tokens in readings:
        assert tokens[:, 3].sum() > 0.9 * tokens[:, 1:].sum()


@pytest.mark.parametrize("directions", [0, 2])
def test_the_fast_sweep_matches_its_twin(directions, monkeypatch):
    monkeypatch.setattr(held, "content_keys", lambda batch, _: batch.keys)  # independent copies
    model, batch = uneven_model(directions), informed_text(copies=1000)

    def observe(kernels):
        sampler = LocalSampler(kernels, model)
        sampler.sweep(state := sampler.start(batch), 3, 0)
        counts = HeldSampler(kernels, model, 1, 2).infer(batch).mean_counts
        seen = {"theta": squash(state.thetas), "sum": squash(state.latents.sums.sum(0))}
        return {name: by_copy(values, 1000) for name, values in (seen | {"n": counts}).items()}

    assert not paired_mismatches(observe(CPU), observe(REFERENCE))


@pytest.mark.parametrize("weight", [1.0, 25.0])
def test_thetas_kl_is_from_the_prior_with_weighted_evidence(weight):
    model, batch = uneven_model(), informed_text()
    posterior = encoder_of(model).requires_grad_(False)(batch, model)
    inference = InferenceSettings(token_weight=weight)
    kl = elbo(LocalSampler(CPU, model), inference, batch, posterior, 0).theta_kl
    sums = group_sums(mean_weights(posterior), batch.sentence_of_position, batch.n_sentences)
    weighted = replace(batch, evidence=weight * batch.evidence)
    q, p = (
        stats.gamma(shapes.double().numpy(), scale=1 / rates.double().numpy())
        for shapes, rates in (
            theta_posterior(model, batch, sums, weight),
            model.theta_prior(weighted),
        )
    )
    draws = q.rvs((20_000, 4, 3), random_state=0)
    ratios = (q.logpdf(draws) - p.logpdf(draws)).sum((1, 2)) / (weight * len(batch.words))
    assert abs(kl - ratios.mean()) < 4 * stats.sem(ratios) < 0.1 * kl


def test_a_batch_carries_its_evidence_but_its_halves_do_not():
    batch = informed_text()
    for other in (batch.to("cpu"), batch.repeat_entries(batch.words)):
        assert_close(other.evidence, batch.evidence, rtol=0, atol=0)
        assert other.words.dtype == torch.int64
    assert batch.to("meta").evidence.is_meta
    assert halves(batch).evidence is None


@pytest.mark.parametrize(
    "evidence", [torch.ones(1, 3), torch.ones(4, 1), torch.ones(4, 3).double()]
)
def test_evidence_of_another_shape_or_type_is_refused(evidence):
    with pytest.raises(ValueError, match=r"must be float32 \[4, 3\]"):
        uneven_model().theta_prior(replace(random_text(LENGTHS), evidence=evidence))


def test_stored_usual_shares_are_kept_and_missing_ones_come_from_v():
    model, loaded = random_model(2, 5, themes=3), random_model(2, 5, themes=3, seed=1)
    stored = model.state_dict()
    loaded.load_state_dict(stored)
    assert torch.equal(loaded.usual_shares, model.usual_shares)
    del stored["usual_shares"]
    loaded.load_state_dict(stored)
    usage = np.bincount(model.theme_of_filter[1:], model.factor_weights.sum(0)[1:])
    assert_close(loaded.usual_shares, torch.from_numpy(usage / usage.sum()).float())


@pytest.mark.parametrize("method", METHODS)
def test_five_hundred_themes(method):
    model, batch = uneven_model(filters=508, themes=500), informed_text(500)
    assert len(one_step(method, model, batch).cells) == len(batch.words)
    assert all(values.isfinite().all() for values in model.state_dict().values())
    counts = HeldSampler(CPU, model, 1, 2).infer(batch).mean_counts
    assert_close(counts.sum(1), batch.lengths.float())
