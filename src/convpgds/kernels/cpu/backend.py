"""`interface.Kernels` on the CPU: allocate the outputs, and hand views to compiled code."""

from collections.abc import Callable
from functools import partial, reduce

import torch
from torch import Tensor

from convpgds.kernels.batch import Batch
from convpgds.kernels.cpu import chains, draws, tokens, weibull
from convpgds.kernels.cpu import simplex as simplices
from convpgds.kernels.cpu import sweep as sweeping
from convpgds.kernels.cpu import tables as seating
from convpgds.kernels.cpu.layout import (
    grouping_of,
    lanes_of,
    prior_of,
    text_of,
    use_torch_threads,
    view,
)
from convpgds.kernels.cpu.resample import Record
from convpgds.kernels.cpu.simd import f32
from convpgds.kernels.fused import fused_draw
from convpgds.kernels.records import Counts, Dynamics, Inferred, Locals, Tables, WeibullDraw
from convpgds.kernels.reference.recurrence import recur as recur


def log_gamma(shapes: Tensor, key: int) -> Tensor:
    return _elementwise(draws.log_gamma, torch.float64, key, shapes)


def crt(customers: Tensor, concentrations: Tensor, key: int) -> Tensor:
    return _elementwise(draws.crt, torch.int64, key, customers, concentrations)


def truncated_poisson(rates: Tensor, key: int) -> Tensor:
    return _elementwise(draws.truncated_poisson, torch.int64, key, rates)


def document_gammas(batch: Batch, shapes: Tensor, key: int) -> Tensor:
    out = torch.empty(shapes.shape)
    chains.document_gammas(key, *map(view, (batch.keys, shapes.contiguous(), out)))
    return out


def _elementwise(
    kernel: Callable[..., None], dtype: torch.dtype, key: int, *inputs: Tensor
) -> Tensor:
    out = torch.empty(inputs[0].shape, dtype=dtype)
    kernel(key, *(view(tensor.contiguous()).ravel() for tensor in (*inputs, out)))
    return out


def token_rates(batch: Batch, filters: Tensor, weights: Tensor) -> Tensor:
    rates = torch.empty(len(batch.words))
    tokens.token_rates(lanes_of(batch), text_of(batch), *map(view, (filters, weights, rates)))
    return rates


def allocate(batch: Batch, filters: Tensor, weights: Tensor, key: int) -> Tensor:
    out = torch.empty(len(batch.words), 3, dtype=torch.int32)
    tokens.allocate(lanes_of(batch), key, text_of(batch), *map(view, (filters, weights, out)))
    return out


def draw_posterior(
    batch: Batch, filters: Tensor, log_means: Tensor, shape_logits: Tensor, key: int
) -> WeibullDraw:
    forward = partial(weibull_forward, batch, filters, key)
    return fused_draw(forward, partial(_weibull_backward, batch, filters), log_means, shape_logits)


def weibull_forward(
    batch: Batch, filters: Tensor, key: int, log_means: Tensor, shape_logits: Tensor
) -> tuple[WeibullDraw, Tensor]:
    n_layers, _, n_filters = log_means.shape
    weights, noise = torch.empty_like(log_means), torch.empty_like(log_means)
    sums = [torch.zeros(n_layers, batch.n_sentences, n_filters) for _ in range(2)]
    totals = [torch.zeros(n_layers, batch.n_sentences) for _ in range(2)]
    arrays = map(view, (log_means, shape_logits, weights, noise, *sums, *totals))
    weibull.forward(lanes_of(batch), key, text_of(batch), *arrays)
    return WeibullDraw(weights, token_rates(batch, filters, weights), *sums, *totals), noise


def _weibull_backward(batch: Batch, filters: Tensor, *tensors: Tensor) -> tuple[Tensor, Tensor]:
    gradients = torch.empty_like(tensors[0]), torch.empty_like(tensors[0])
    weibull.backward(lanes_of(batch), text_of(batch), *map(view, (filters, *tensors, *gradients)))
    return gradients


def posterior_rates(batch: Batch, dynamics: Dynamics, scales: Tensor) -> Tensor:
    rates = torch.empty(len(dynamics.factor_weights), batch.n_sentences)
    prior = dynamics.n_chains, float(dynamics.concentration), float(dynamics.carry)
    chains.posterior_rates(text_of(batch), *prior, view(scales), view(rates))
    return rates


def draw_tables(batch: Batch, dynamics: Dynamics, state: Locals, width: int, key: int) -> Tables:
    lanes = lanes_of(batch)
    tables = _no_tables(batch, dynamics, state, len(lanes) - 1)
    inputs = text_of(batch), prior_of(dynamics), *map(view, state), width
    seating.draw_tables(lanes, key, *inputs, *map(view, tables))
    return _join_lanes(tables, dynamics)


def _no_tables(batch: Batch, dynamics: Dynamics, state: Locals, n_lanes: int) -> Tables:
    """Zeros. Each lane and layer has transitions of its own, with no rows if there is no chain."""
    (n_layers, _, n_filters), back = (
        state.sums.shape,
        torch.zeros_like(state.sums, dtype=torch.int32),
    )
    pairs = back.new_zeros(
        n_lanes, n_layers, n_filters * bool(len(dynamics.transitions)), n_filters
    )
    return Tables(back, pairs, back.new_zeros(n_layers, batch.n_documents, n_filters))


def _join_lanes(tables: Tables, dynamics: Dynamics) -> Tables:
    pairs = tables.transitions[:, : len(dynamics.transitions)]
    return tables._replace(transitions=reduce(torch.add, pairs).view(dynamics.transitions.shape))


def draw_sums(
    batch: Batch,
    dynamics: Dynamics,
    assignments: Tensor,
    handed_back: Tensor,
    rates: Tensor,
    key: int,
) -> Tensor:
    sums = torch.empty(handed_back.shape)
    arrays = map(view, (assignments, handed_back, rates, sums))
    chains.draw_sums(lanes_of(batch), key, text_of(batch), prior_of(dynamics), *arrays)
    return sums


def draw_weights(batch: Batch, dynamics: Dynamics, state: Locals, width: int, key: int) -> Tensor:
    weights = torch.empty(len(state.sums), batch.n_positions, state.sums.shape[2])
    inputs = text_of(batch), prior_of(dynamics), *map(view, state), width
    chains.draw_weights(lanes_of(batch), key, *inputs, view(weights))
    return weights


def sweep(
    batch: Batch,
    filters: Tensor,
    dynamics: Dynamics,
    state: Locals,
    rates: Tensor,
    sweeps: int,
    key: int,
) -> None:
    _sweep(batch, filters, dynamics, state, rates, sweeps, 0, key)


def sweep_to_tables(
    batch: Batch,
    filters: Tensor,
    dynamics: Dynamics,
    state: Locals,
    rates: Tensor,
    sweeps: int,
    key: int,
) -> Tables:
    tables = _no_tables(batch, dynamics, state, use_torch_threads())
    _sweep(batch, filters, dynamics, state, rates, sweeps, 0, key, tables=tables)
    return _join_lanes(tables, dynamics)


def infer(
    batch: Batch,
    filters: Tensor,
    column_mass: Tensor,
    dynamics: Dynamics,
    state: Locals,
    rates: Tensor,
    hidden: Tensor,
    burn_in: int,
    kept: int,
    key: int,
) -> Inferred:
    mean_sums, mean_counts = torch.zeros(2, batch.n_sentences if kept else 0, filters.shape[2])
    probabilities = torch.zeros(len(hidden))
    record = column_mass, hidden, mean_sums, mean_counts, probabilities
    _sweep(batch, filters, dynamics, state, rates, burn_in, kept, key, record)
    return Inferred(mean_sums, probabilities, state.assignments, mean_counts)


_NO_RECORD = torch.empty(0, 0), torch.empty(0).bool(), *torch.empty(2, 0, 0), torch.empty(0)


def _sweep(
    batch: Batch,
    filters: Tensor,
    dynamics: Dynamics,
    state: Locals,
    rates: Tensor,
    burn_in: int,
    kept: int,
    key: int,
    record: tuple[Tensor, ...] = _NO_RECORD,
    tables: Tables | None = None,
) -> None:
    lanes = lanes_of(batch)
    if tables is None:
        nothing = torch.empty(0, 0, 0, dtype=torch.int32)
        tables = Tables(nothing, nothing.view(len(lanes) - 1, len(rates), 0, 0), nothing)
    sweeping.sweep(
        lanes,
        key,
        text_of(batch),
        view(filters),
        prior_of(dynamics),
        grouping_of(dynamics),
        sweeping.State(*map(view, (*state, rates))),
        Record(*map(view, record)),
        sweeping.Collected(*map(view, tables)),
        burn_in,
        kept,
    )


def tlasgr_step(
    simplex: Tensor,
    counts: Counts,
    prior: Tensor,
    rho: float,
    gains: Tensor,
    totals: Tensor,
    temperature: float,
    key: int,
) -> None:
    use_torch_threads()
    sums = _block_sums(simplex)
    inputs = *map(view, (simplex, *counts, prior)), f32(rho), view(gains), view(1 - gains * totals)
    simplices.tlasgr_step(key, *inputs, f32(temperature), view(sums))
    if temperature:  # without noise the step stays on the simplex
        simplices.normalise(view(simplex), view(sums.sum(0)))


def cir_step(
    simplex: Tensor,
    counts: Counts,
    prior: Tensor,
    rho: float,
    scales: Tensor,
    memory: float,
    key: int,
) -> Tensor:
    use_torch_threads()
    sums, survival = _block_sums(simplex), scales * (memory / (1 - memory))
    inputs = *map(view, (simplex, *counts, prior)), f32(rho), view(survival)
    simplices.cir_step(key, *inputs, view(sums))
    totals = sums.sum(0)
    simplices.normalise(view(simplex), view(totals))
    return totals * (1 - memory)


def _block_sums(simplex: Tensor) -> Tensor:
    return torch.zeros(-(-len(simplex) // simplices.BLOCK), simplex.shape[1])


def scan_factor_weights(
    factor_weights: Tensor, draws: Tensor, base_rates: Tensor, exposures: Tensor
) -> Tensor:
    updated = factor_weights.clone()
    simplices.scan_factor_weights(*map(view, (updated, draws, base_rates, exposures)))
    return updated
