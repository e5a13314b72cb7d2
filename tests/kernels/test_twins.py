"""The Numba kernels against their plain twins: in value where they can be, else in distribution.

`test_distributions.py` holds both to exact distributions, and so covers the remaining kernels.
"""

from typing import NamedTuple

import pytest
import torch
from torch import Tensor
from torch.testing import assert_close

from convpgds.kernels.batch import Batch
from convpgds.kernels.interface import Kernels
from convpgds.kernels.records import Counts, Locals
from convpgds.kernels.reference.tokens import draw_from_noise
from convpgds.model.state import Globals
from tests.worlds import (
    CPU,
    REFERENCE,
    by_copy,
    on_both_backends,
    paired_mismatches,
    random_model,
    random_tensor,
    random_text,
)

LENGTHS = [[1, 5, 2], [], [3]]
COPIES = 1500

sizes = pytest.mark.parametrize(
    ("directions", "filters", "width"), [(0, 5, 1), (1, 32, 2), (2, 37, 3), (2, 2, 4)]
)


class World(NamedTuple):
    model: Globals
    batch: Batch
    state: Locals
    rates: Tensor


def make_world(directions, filters, width, copies=1):
    """One state, repeated in every copy. Some of its sums are exactly 0, as in real use."""
    model, one = random_model(directions, filters, width), random_text(LENGTHS)
    layers = model.settings.layers
    weights = random_tensor(layers, one.n_positions, filters) ** 8
    assignments = REFERENCE.allocate(one, model.filters, weights, 0)
    sums = random_tensor(layers, one.n_sentences, filters, low=-0.3).relu() * 8 / filters
    sums[..., 0] += 0.1
    rates = REFERENCE.posterior_rates(one, model.dynamics, random_tensor(one.n_sentences, high=2))
    state = Locals(assignments.repeat(copies, 1), sums.repeat(1, copies, 1))
    return World(model, random_text(LENGTHS, copies=copies), state, rates.repeat(1, copies))


@on_both_backends
def test_a_backend_has_the_whole_interface(kernels):
    assert {name for name in vars(Kernels) if not name.startswith("_")} <= set(vars(kernels))


@sizes
def test_rates(directions, filters, width):
    model, batch, state, _ = make_world(directions, filters, width)
    weights = random_tensor(len(state.sums), batch.n_positions, filters)
    scales = random_tensor(batch.n_sentences, high=3)
    for name, inputs in {
        "token_rates": (model.filters, weights),
        "posterior_rates": (model.dynamics, scales),
    }.items():
        assert_close(*(getattr(kernels, name)(batch, *inputs) for kernels in (CPU, REFERENCE)))


@sizes
def test_the_fused_weibull_draw_and_each_of_its_gradients(directions, filters, width):
    model, batch, state, _ = make_world(directions, filters, width)
    shape = len(state.sums), batch.n_positions, filters
    inputs = [random_tensor(*shape, low=-5, high=3, seed=seed).requires_grad_() for seed in (1, 2)]
    noise = CPU.weibull_forward(batch, model.filters, 9, *inputs)[1]
    fused = CPU.draw_posterior(batch, model.filters, *inputs, 9)
    plain = draw_from_noise(batch, model.filters, *inputs, noise)
    assert_close(fused._asdict(), plain._asdict(), rtol=1e-4, atol=2e-5)
    for outputs in list(zip(fused, plain, strict=True))[1:]:
        direction = random_tensor(*outputs[0].shape, low=-1)
        gradients = (
            torch.autograd.grad(
                output, inputs, direction, retain_graph=True, materialize_grads=True
            )
            for output in outputs
        )
        assert_close(*gradients, rtol=2e-4, atol=2e-5)


@sizes
def test_draw_tables(directions, filters, width):
    model, batch, state, _ = make_world(directions, filters, width, COPIES)
    fast, plain = (
        kernels.draw_tables(batch, model.dynamics, state, width, 1) for kernels in (CPU, REFERENCE)
    )
    back = ({"back": by_copy(tables.handed_back, COPIES, 1)} for tables in (fast, plain))
    assert not paired_mismatches(*back)
    assert not paired_mismatches(*({"own": by_copy(each.own, COPIES, 1)} for each in (fast, plain)))
    a, b = fast.transitions, plain.transitions  # a variance is at most its mean here
    assert ((a - b).abs() <= 5 * (a + b).sqrt()).all()
    for tables in (fast, plain):
        assert torch.equal(tables.transitions.sum(1), tables.handed_back.sum(1)[:directions])


@sizes
def test_draw_sums(directions, filters, width):
    model, batch, state, rates = make_world(directions, filters, width, COPIES)
    back = REFERENCE.draw_tables(batch, model.dynamics, state, width, 1).handed_back

    def observe(kernels):
        sums = kernels.draw_sums(batch, model.dynamics, state.assignments, back, rates, 2)
        sums = by_copy(sums, COPIES, 1)
        return {"sum": sums, "root": sums**0.25, "total": sums.sum(3)}

    assert not paired_mismatches(observe(CPU), observe(REFERENCE))


@sizes
@pytest.mark.parametrize("kept", [0, 1], ids=["sweep", "infer"])
def test_one_or_two_sweeps_from_the_same_state(directions, filters, width, kept):
    def observe(kernels):
        model, batch, state, rates = make_world(directions, filters, width, COPIES)
        seen = {}
        if kept:
            hidden = (batch.columns % 3 == 0) & (batch.words > 0)
            held = model.filters, model.filters.sum(0), model.dynamics
            result = kernels.infer(batch, *held, state, rates, hidden, 1, 1, 3)
            seen["mean"] = by_copy(result.mean_sums, COPIES)
            seen["probability"] = by_copy(result.probabilities, COPIES)
        else:
            kernels.sweep(batch, model.filters, model.dynamics, state, rates, 1, 3)
        assignments = by_copy(state.assignments, COPIES)
        seen["assignment"] = assignments[..., None] == torch.arange(max(filters, width))
        seen["as the last"] = (assignments[:, 1:] == assignments[:, :-1])[..., 2]
        seen["sum"] = by_copy(state.sums, COPIES, 1)
        return {name: values.double() for name, values in seen.items()}

    assert not paired_mismatches(observe(CPU), observe(REFERENCE))


def simplex_problem(n_rows, n_columns, prior_rows):
    simplex = random_tensor(n_rows, n_columns)
    cells = random_tensor(200, low=0, high=n_rows * n_columns).long()
    counts, prior = Counts.of_cells(cells, n_rows, n_columns), random_tensor(prior_rows, n_columns)
    return simplex / simplex.sum(0), counts, prior


@pytest.mark.parametrize("shape", [(600, 37, 1), (5, 5, 5), (257, 1, 1)], ids=str)
def test_a_tlasgr_step_without_noise(shape):
    def moved(kernels):
        simplex, counts, prior = simplex_problem(*shape)
        totals = (3.0 * counts.dense() + prior).sum(0)
        gains = random_tensor(shape[1]) / totals
        kernels.tlasgr_step(simplex, counts, prior, 3.0, gains, totals, 0.0, 0)
        return simplex

    assert_close(moved(CPU), moved(REFERENCE), rtol=1e-5, atol=0)


@pytest.mark.parametrize("step", ["tlasgr", "cir"])
@pytest.mark.parametrize("n_rows", [4, 300])
def test_a_noisy_simplex_step(step, n_rows):
    def observe(kernels):
        start, counts, prior = simplex_problem(n_rows, 1, n_rows)
        simplex, values, prior = (x.repeat(1, COPIES) for x in (start, counts.values, prior))
        counts = Counts(counts.slots, values)
        totals, scales = (0.5 * counts.dense() + prior).sum(0), torch.full((COPIES,), 150.0)
        if step == "cir":
            scales = kernels.cir_step(simplex, counts, prior, 0.5, scales, 0.6, 4)
        else:
            kernels.tlasgr_step(simplex, counts, prior, 0.5, 0.4 / totals, totals, 0.7, 4)
        assert_close(simplex.sum(0), torch.ones(COPIES))
        shares = n_rows * simplex.T
        return {"mean": shares, "square": ((shares - shares.mean(0)) ** 2).mean(1), "sum": scales}

    assert not paired_mismatches(observe(CPU), observe(REFERENCE))


@pytest.mark.parametrize("filters", [1, 37])
def test_scan_factor_weights(filters):
    inputs = [random_tensor(2, filters, seed=seed).double() for seed in range(4)]
    assert_close(CPU.scan_factor_weights(*inputs), REFERENCE.scan_factor_weights(*inputs))
