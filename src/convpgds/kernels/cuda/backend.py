"""`interface.Kernels` on an NVIDIA GPU: allocate the outputs, and queue kernels without waiting."""

from functools import partial

import torch
from torch import Tensor

from convpgds.kernels.batch import Batch
from convpgds.kernels.cuda.driver import Argument, launch, open_driver
from convpgds.kernels.cuda.layout import (
    THREADS,
    WARP,
    blocks_for,
    filters_of,
    grouping_of,
    integers_like,
    key_of,
    number_of,
    posterior_of,
    prior_of,
    simplex_of,
    sweep_threads,
    sweep_turns,
    text_of,
    threads_for,
    workspace,
)
from convpgds.kernels.cuda.recurrence import recur as recur
from convpgds.kernels.fused import fused_draw
from convpgds.kernels.records import Counts, Dynamics, Inferred, Locals, Tables, WeibullDraw


def check_available() -> None:
    """Raise a `UserError` unless there is a GPU, its driver, PyCUDA and NVRTC."""
    open_driver()


def log_gamma(shapes: Tensor, key: int) -> Tensor:
    return _elementwise("draw_log_gamma", torch.float64, key, shapes)


def crt(customers: Tensor, concentrations: Tensor, key: int) -> Tensor:
    return _elementwise("draw_crt", torch.int64, key, customers, concentrations)


def truncated_poisson(rates: Tensor, key: int) -> Tensor:
    return _elementwise("draw_truncated_poisson", torch.int64, key, rates)


def document_gammas(batch: Batch, shapes: Tensor, key: int) -> Tensor:
    out = shapes.new_empty(shapes.shape)
    inputs = key_of(key), out.numel(), shapes.contiguous(), batch.keys, out.shape[1]
    launch("document_gammas", (blocks_for(out.numel()),), THREADS, *inputs, out)
    return out


def _elementwise(kernel: str, dtype: torch.dtype, key: int, *inputs: Tensor) -> Tensor:
    out = inputs[0].new_empty(inputs[0].shape, dtype=dtype)
    dense = (tensor.contiguous() for tensor in inputs)
    launch(kernel, (blocks_for(out.numel()),), THREADS, key_of(key), out.numel(), *dense, out)
    return out


def token_rates(batch: Batch, filters: Tensor, weights: Tensor) -> Tensor:
    rates = filters.new_empty(len(batch.words))
    inputs = text_of(batch), filters_of(filters), len(weights), weights
    launch("token_rates", (blocks_for(WARP * len(rates)),), THREADS, *inputs, rates)
    return rates


def allocate(batch: Batch, filters: Tensor, weights: Tensor, key: int) -> Tensor:
    out = filters.new_empty((len(batch.words), 3), dtype=torch.int32)
    inputs = text_of(batch), filters_of(filters), len(weights), weights
    launch("allocate", (blocks_for(WARP * len(out)),), THREADS, key_of(key), *inputs, out)
    return out


def draw_posterior(
    batch: Batch, filters: Tensor, log_means: Tensor, shape_logits: Tensor, key: int
) -> WeibullDraw:
    forward = partial(_weibull_forward, batch, filters, key)
    return fused_draw(forward, partial(_weibull_backward, batch, filters), log_means, shape_logits)


def _weibull_forward(
    batch: Batch, filters: Tensor, key: int, log_means: Tensor, shape_logits: Tensor
) -> tuple[WeibullDraw, Tensor]:
    n_layers, _, n_filters = log_means.shape
    weights, noise = torch.empty_like(log_means), torch.empty_like(log_means)
    sums = [weights.new_empty(n_layers, batch.n_sentences, n_filters) for _ in range(2)]
    totals = [weights.new_empty(n_layers, batch.n_sentences) for _ in range(2)]
    inputs = key_of(key), text_of(batch), n_filters, log_means, shape_logits
    grid, threads = (batch.n_sentences, n_layers), threads_for(n_filters)
    launch("weibull_forward", grid, threads, *inputs, weights, noise, *sums, *totals)
    return WeibullDraw(weights, token_rates(batch, filters, weights), *sums, *totals), noise


def _weibull_backward(batch: Batch, filters: Tensor, *tensors: Tensor) -> tuple[Tensor, Tensor]:
    n_layers, n_positions, n_filters = tensors[0].shape
    gradients = torch.empty_like(tensors[0]), torch.empty_like(tensors[0])
    inputs = text_of(batch), filters_of(filters), n_layers, *tensors
    launch("weibull_backward", (n_positions,), threads_for(n_filters), *inputs, *gradients)
    return gradients


def posterior_rates(batch: Batch, dynamics: Dynamics, scales: Tensor) -> Tensor:
    rates = scales.new_empty(len(dynamics.factor_weights), batch.n_sentences)
    inputs = text_of(batch), dynamics.n_chains, dynamics.concentration, dynamics.carry, scales
    grid = blocks_for(batch.n_documents, WARP), len(rates)
    launch("posterior_rates", grid, WARP, *inputs, rates)
    return rates


def _prior_shapes(text: Argument, prior: Argument, sums: Tensor) -> Tensor:
    """[C, T, K] a, for all sentences at once."""
    shapes, (n_layers, n_sentences, n_filters) = torch.empty_like(sums), sums.shape
    grid, state = (n_sentences, n_layers), (None, sums, shapes, None, None)
    threads, list_bytes = threads_for(n_filters), 4 * (1 + n_filters)
    launch("prior_shapes", grid, threads, text, prior, state, shared_bytes=list_bytes)
    return shapes


def draw_tables(batch: Batch, dynamics: Dynamics, state: Locals, width: int, key: int) -> Tables:
    text, prior, (n_layers, _, n_filters) = text_of(batch), prior_of(dynamics), state.sums.shape
    back, pairs, own = _no_tables(batch, dynamics, state)
    overflow, shared_bytes = workspace(batch.n_documents * n_layers, state.sums)
    chains = *state, _prior_shapes(text, prior, state.sums), back, overflow
    grid, threads = (batch.n_documents, n_layers), threads_for(n_filters)
    arguments = key_of(key), text, prior, chains, width, pairs, own
    launch("draw_tables", grid, threads, *arguments, shared_bytes=shared_bytes)
    return Tables(back, pairs, own)


def _no_tables(batch: Batch, dynamics: Dynamics, state: Locals) -> Tables:
    back, pairs = map(integers_like, (state.sums, dynamics.transitions))
    return Tables(back, pairs, back.new_zeros(len(back), batch.n_documents, back.shape[2]))


def draw_sums(
    batch: Batch,
    dynamics: Dynamics,
    assignments: Tensor,
    handed_back: Tensor,
    rates: Tensor,
    key: int,
) -> Tensor:
    sums, (n_layers, _, n_filters) = rates.new_empty(handed_back.shape), handed_back.shape
    overflow, shared_bytes = workspace(batch.n_documents * n_layers, sums)
    chains = assignments, sums, torch.empty_like(sums), handed_back, overflow
    grid, threads = (batch.n_documents, n_layers), threads_for(n_filters)
    arguments = key_of(key), text_of(batch), prior_of(dynamics), chains, rates
    launch("draw_sums", grid, threads, *arguments, shared_bytes=shared_bytes)
    return sums


def draw_weights(batch: Batch, dynamics: Dynamics, state: Locals, width: int, key: int) -> Tensor:
    text, (n_layers, n_sentences, n_filters) = text_of(batch), state.sums.shape
    weights = state.sums.new_zeros(n_layers, batch.n_positions, n_filters)
    chains = *state, _prior_shapes(text, prior_of(dynamics), state.sums), None, None
    grid, threads = (n_sentences, n_layers), threads_for(n_filters)
    launch("draw_weights", grid, threads, key_of(key), text, n_filters, chains, width, weights)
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
    _sweep(batch, filters, dynamics, state, rates, (None,) * 5, sweeps, 0, key)


def sweep_to_tables(
    batch: Batch,
    filters: Tensor,
    dynamics: Dynamics,
    state: Locals,
    rates: Tensor,
    sweeps: int,
    key: int,
) -> Tables:
    tables = _no_tables(batch, dynamics, state)
    _sweep(batch, filters, dynamics, state, rates, (None,) * 5, sweeps, 0, key, tables)
    return tables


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
    mean_sums, mean_counts = filters.new_zeros(
        2, batch.n_sentences if kept else 0, filters.shape[2]
    )
    probabilities = filters.new_zeros(len(hidden))
    record = column_mass, hidden, mean_sums, mean_counts, probabilities
    _sweep(batch, filters, dynamics, state, rates, record, burn_in, kept, key)
    return Inferred(mean_sums, probabilities, state.assignments, mean_counts)


def _sweep(
    batch: Batch,
    filters: Tensor,
    dynamics: Dynamics,
    state: Locals,
    rates: Tensor,
    record: Argument,
    burn_in: int,
    kept: int,
    key: int,
    tables: Tables | None = None,
) -> None:
    text, prior, threads = text_of(batch), prior_of(dynamics), sweep_threads(*filters.shape[1:])
    overflow, shared_bytes = workspace(batch.n_documents, state.sums)
    if tables is None and dynamics.themes is None:
        back, pairs, own = torch.empty_like(state.sums, dtype=torch.int32), None, None
    else:
        back, pairs, own = tables or _no_tables(batch, dynamics, state)
    collected = pairs, own, int(tables is not None)
    chains = *state, _prior_shapes(text, prior, state.sums), back, overflow
    model = filters_of(filters), prior, grouping_of(dynamics)
    arguments = key_of(key), text, *model, chains, rates, record, collected, burn_in, kept
    for turns in sweep_turns(batch, burn_in + kept):
        grid = (batch.n_documents,)
        launch("sweep", grid, threads, *arguments, *turns, shared_bytes=shared_bytes)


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
    striped = simplex_of(simplex, counts.values, prior, gains, totals)
    # Without noise the step stays on the simplex, and needs no sums.
    sums = simplex.new_empty(striped.n_stripes, striped.n_columns) if temperature else None
    inputs = key_of(key), striped, posterior_of(counts, prior, rho), gains, totals, temperature
    launch("tlasgr_step", striped.grid, THREADS, *inputs, sums)
    if sums is not None:
        _normalise(simplex, sums)


def cir_step(
    simplex: Tensor,
    counts: Counts,
    prior: Tensor,
    rho: float,
    scales: Tensor,
    memory: float,
    key: int,
) -> Tensor:
    striped = simplex_of(simplex, packed=False)
    sums = simplex.new_empty(striped.n_stripes, striped.n_columns)
    odds = number_of(memory / (1 - memory))
    inputs = key_of(key), striped, posterior_of(counts, prior, rho), scales, odds
    launch("cir_step", striped.grid, THREADS, *inputs, sums)
    return _normalise(simplex, sums) * (1 - memory)


def _normalise(simplex: Tensor, stripe_sums: Tensor) -> Tensor:
    """Divide by the column sums, and return them."""
    striped, sums = simplex_of(simplex), stripe_sums.sum(0)
    launch("normalise", striped.grid, THREADS, striped, sums)
    return sums


def scan_factor_weights(
    factor_weights: Tensor, draws: Tensor, base_rates: Tensor, exposures: Tensor
) -> Tensor:
    updated, (n_layers, n_filters) = torch.empty_like(factor_weights), factor_weights.shape
    inputs = n_filters, factor_weights, draws, base_rates, exposures
    launch("scan_factor_weights", (n_layers,), 1, *inputs, updated)
    return updated
