"""Small models and batches for testing the mathematics, and z-tests on independent replicates."""

import numpy as np
import pytest
import torch

from convpgds.kernels import load_kernels
from convpgds.kernels.batch import Batch, offsets_of
from convpgds.model.settings import ModelSettings
from convpgds.model.state import Globals
from tests.geweke import disagreements

CPU, REFERENCE = load_kernels("cpu"), load_kernels("reference")
FALSE_ALARM = 1e-4  # of one test, over all of its statistics

on_both_backends = pytest.mark.parametrize("kernels", [CPU, REFERENCE], ids=["cpu", "reference"])

on_every_backend = pytest.mark.parametrize(
    ("backend", "device"),
    [("cpu", "cpu"), ("reference", "cpu"), pytest.param("cuda", "cuda", marks=pytest.mark.gpu)],
)


def random_model(directions, filters=3, width=3, n_words=4, mass=1.0, seed=0, themes=0, carry=0.4):
    """Uneven filters and lopsided transitions, with about `mass` tokens a position.

    With themes, filter 0 is the background and word 0 a background word.
    """
    settings = ModelSettings(
        directions,
        filters,
        width,
        concentration=1.5,
        filter_prior=0.7,
        factor_mass=2.0,
        hyperprior=3.0,
        themes=themes,
        background=1,
        carry=carry,
        theme_prior=0.8,
    )
    model, rng = Globals(settings, n_words), np.random.default_rng(seed)
    for simplex in (model.filter_matrix, *model.transitions):
        draws = torch.from_numpy(rng.gamma(0.7, size=simplex.shape) + 0.01)
        simplex.copy_(draws / draws.sum(0))
    model.factor_weights *= mass * torch.from_numpy(
        rng.uniform(0.4, 1.6, (settings.layers, filters))
    )
    if themes:
        model.background_words[0] = True
        model.mask_filters()
    return model


def text_batch(words, lengths):
    """`lengths` lists each document's sentence lengths."""
    sizes = [length for document in lengths for length in document], list(map(len, lengths))
    offsets = (offsets_of(torch.tensor(each, dtype=torch.int64)) for each in sizes)
    return Batch.of_text(torch.as_tensor(words), *offsets, torch.arange(len(lengths)))


def random_text(lengths, n_words=4, copies=1, seed=0):
    """The same random documents, `copies` times over, each with a key of its own."""
    words = np.random.default_rng(seed).integers(n_words, size=sum(map(sum, lengths)))
    return text_batch(np.tile(words, copies), lengths * copies)


def random_tensor(*shape, low=0.05, high=1.0, seed=0):
    return torch.from_numpy(np.random.default_rng(seed).uniform(low, high, shape)).float()


def random_evidence(n_documents, n_themes, copies=1):
    """[copies J, M] pseudo-counts of uneven totals. The second document has none."""
    evidence = 6 * random_tensor(n_documents, n_themes, seed=4) ** 3
    evidence[1:2] = 0
    return evidence.repeat(copies, 1)


def by_copy(values, copies, dim=0):
    """[copies, ...] from values whose axis `dim` runs through one copy after another."""
    return values.unflatten(dim, (copies, -1)).movedim(dim, 0).double().cpu()


def mean_and_variance(replicates):
    """The mean of independent replicates [R, ...], and that mean's own variance."""
    replicates = replicates.double()
    return replicates.mean(0), replicates.var(0) / len(replicates)


def mismatches(name, replicates, expected=0.0, expected_variance=0.0):
    """The cells of `replicates` [R, ...] whose mean is too far from `expected` for chance."""
    mean, variance = mean_and_variance(replicates)
    rounding = 1e-5 * mean.abs() + 1e-9
    scores = ((mean - expected) / ((variance + expected_variance).sqrt() + rounding)).flatten()
    return disagreements({f"{name}[{i}]": z for i, z in enumerate(scores.tolist())}, FALSE_ALARM)


def paired_mismatches(first, second):
    """Compare two dictionaries of statistics [R, ...], whose rows may be dependent in pairs."""
    scores = {}
    for name in first:
        mean, variance = mean_and_variance(first[name].double() - second[name])
        cells = (mean / (variance.sqrt() + 1e-7)).flatten().tolist()
        scores |= {f"{name}[{i}]": z for i, z in enumerate(cells)}
    return disagreements(scores, FALSE_ALARM)


def squash(values):
    """Bound a heavy-tailed statistic, so that its mean is close to normal."""
    return values / (1 + values)
