"""Moving along a chain, one sentence at a time: the prior's shapes, the sums, and w."""

import math

import numpy as np
from numba import prange

from convpgds.kernels.cpu.gammas import Room, fill_sums, make_room
from convpgds.kernels.cpu.jit import helper, in_lanes, inner, leaf, serial, threaded
from convpgds.kernels.cpu.layout import (
    Grouping,
    Prior,
    Text,
    base_row,
    centre_of,
    length_of,
    sentence_stream,
)
from convpgds.kernels.cpu.random import Stream, fork
from convpgds.kernels.cpu.simd import (
    ZERO,
    Array,
    exp,
    f32,
    fill_log_gammas,
    i64,
    u32,
)
from convpgds.kernels.cpu.vectors import (
    LANES,
    at_least,
    list_nonzero,
    load,
    load_padded,
    store,
    zeros,
)
from convpgds.kernels.records import COLUMN, FILTER, LAYER, NEGLIGIBLE


@helper
def in_chain_order(text: Text, j: int, layer: int, step: int) -> int:
    """The sentence of document j that the layer's chain reaches after `step` steps."""
    return text.sentences[j] + step if layer == 0 else text.sentences[j + 1] - 1 - step


@helper
def predecessor(text: Text, prior: Prior, j: int, layer: int, t: int) -> int:
    """The sentence before t in the layer's chain, or -1."""
    previous = t - 1 if layer == 0 else t + 1
    inside = text.sentences[j] <= previous < text.sentences[j + 1]
    return previous if inside and layer < len(prior.incoming) else -1


@leaf
def fill_shapes(
    text: Text, prior: Prior, sums: Array, j: int, layer: int, t: int, room: Room, shapes: Array
) -> None:
    """shapes [K] = a_t. Most sums are exactly 0, so only the others' rows of Pi are read."""
    previous, least = predecessor(text, prior, j, layer, t), f32(NEGLIGIBLE)
    base, n_filters = prior.bases[layer, base_row(prior, j)], len(shapes)
    if previous < 0:
        for k in range(0, n_filters, LANES):
            store(shapes, k, at_least(load(base, k) * prior.concentration, least))
        return
    sources, rows = sums[layer, previous], prior.outgoing[layer]
    live, carried = room.whole[0], room.floats[0]
    n_live, factor = list_nonzero(sources, live), prior.carried / f32(length_of(text, previous))
    for k in range(0, n_filters, LANES):
        store(carried, k, zeros())

    def source(i: int) -> tuple[int, float]:
        """Where the row of the i-th live source starts, and its weight; 0 past the last."""
        index = u32(live[min(i, n_live - 1)])
        return i64(index) * rows.shape[1], sources[index] * f32(i < n_live)

    for i in range(0, n_live, 4):  # four rows a pass, to spare loads and stores
        (p, w), (q, x), (r, y), (s, z) = source(i), source(i + 1), source(i + 2), source(i + 3)
        for k in range(0, n_filters, LANES):
            total = load_padded(carried, k) + load_padded(rows, p + k) * w
            total = total + load_padded(rows, q + k) * x + load_padded(rows, r + k) * y
            store(carried, k, total + load_padded(rows, s + k) * z)
    for k in range(0, n_filters, LANES):
        store(shapes, k, at_least(load(carried, k) * factor + load(base, k) * prior.fresh, least))


@helper
def fill_counts(text: Text, assignments: Array, layer: int, t: int, counts: Array) -> None:
    """counts [K] = entries of sentence t given to each filter of the layer."""
    for k in range(0, len(counts), LANES):
        store(counts, k, zeros())
    given = assignments[text.entries[t] : text.entries[t + 1]]
    for e in range(len(given)):  # a product, since no processor could predict the branch
        counts[u32(max(given[e, FILTER], 0))] += f32(given[e, LAYER] == layer)


@leaf
def fill_gammas(stream: Stream, shapes: Array, out: Array) -> None:
    fill_log_gammas(stream, shapes, out)
    for m in range(len(out)):
        out[m] = exp(out[m])


@leaf
def draw_thetas(
    stream: Stream, prior: Prior, themes: Grouping, j: int, own: Array, scratch: Array
) -> None:
    """theta ~ Gam(shape + the document's `own` [C, K] tables, rate). Renews its bases to match."""
    thetas, shapes = themes.thetas[j], scratch[: themes.thetas.shape[1]]
    for m in range(len(shapes)):
        shapes[m] = themes.shapes[j, m]
    for k, m in enumerate(themes.of_filter):
        if m >= 0:
            shapes[m] += f32(own[0, k] + (own[1, k] if len(own) == 2 else 0))
    fill_gammas(stream, shapes, thetas)
    for m in range(len(thetas)):
        thetas[m] /= themes.rates[j, m]
    for layer in range(len(prior.bases)):
        for k, m in enumerate(themes.of_filter):
            if m >= 0:
                prior.bases[layer, j, k] = themes.factor_weights[layer, k] * thetas[m]


@serial
def document_gammas(key: int, keys: Array, shapes: Array, out: Array) -> None:
    for j in range(len(keys)):
        fill_gammas(fork(key, keys[j]), shapes[j], out[j])


@helper
def draw_sum(
    stream: Stream,
    length: int,
    shapes: Array,
    counts: Array,
    back: Array,
    rate: float,
    room: Room,
    out: Array,
) -> None:
    """out [K] ~ Gam(S a + n + back, rate)."""
    posterior = room.floats[-1]
    for k in range(0, len(out), LANES):
        store(posterior, k, load(shapes, k) * f32(length) + load(counts, k) + load(back, k))
    fill_sums(stream, posterior, rate, room, out)


@serial
def posterior_rates(
    text: Text, n_chains: int, tau0: float, carry: float, scales: Array, rates: Array
) -> None:
    for j in range(len(text.keys)):
        for layer in range(len(rates)):
            carried = 0.0
            for step in range(text.sentences[j + 1] - text.sentences[j] - 1, -1, -1):
                t = in_chain_order(text, j, layer, step)
                length = length_of(text, t)
                excess = scales[t] / tau0 + carried / length
                rates[layer, t] = tau0 * (1.0 + excess)
                if layer < n_chains:
                    carried = carry * math.log1p(excess) * length


@in_lanes
def draw_sums(
    lane: int,
    lanes: Array,
    key: int,
    text: Text,
    prior: Prior,
    assignments: Array,
    back: Array,
    rates: Array,
    sums: Array,
) -> None:
    work, room = np.empty((2, sums.shape[2]), np.float32), make_room(sums.shape[2])
    for j in range(lanes[lane], lanes[lane + 1]):
        _document_sums(key, text, prior, assignments, back, rates, sums, j, work, room)


@leaf
def _document_sums(
    key: int,
    text: Text,
    prior: Prior,
    assignments: Array,
    back: Array,
    rates: Array,
    sums: Array,
    j: int,
    work: Array,
    room: Room,
) -> None:
    shapes, counts = work[0], work[1]
    for layer in range(len(sums)):
        for step in range(text.sentences[j + 1] - text.sentences[j]):
            t = in_chain_order(text, j, layer, step)
            stream = sentence_stream(fork(key, layer), text, j, t)
            fill_shapes(text, prior, sums, j, layer, t, room, shapes)
            fill_counts(text, assignments, layer, t, counts)
            length, rate, out = length_of(text, t), rates[layer, t], sums[layer, t]
            draw_sum(stream, length, shapes, counts, back[layer, t], rate, room, out)


@threaded
def draw_weights(
    lanes: Array,
    key: int,
    text: Text,
    prior: Prior,
    assignments: Array,
    sums: Array,
    width: int,
    weights: Array,
) -> None:
    for lane in prange(len(lanes) - 1):
        shapes, room = np.empty(sums.shape[2], np.float32), make_room(sums.shape[2])
        for j in range(lanes[lane], lanes[lane + 1]):
            for layer in range(len(sums)):
                for t in range(text.sentences[j], text.sentences[j + 1]):
                    fill_shapes(text, prior, sums, j, layer, t, room, shapes)
                    stream = sentence_stream(fork(key, layer), text, j, t)
                    out = weights[layer, text.positions[t] : text.positions[t + 1]]
                    _share(stream, text, assignments, width, layer, t, shapes, sums[layer, t], out)


@inner
def _share(
    stream: Stream,
    text: Text,
    assignments: Array,
    width: int,
    layer: int,
    t: int,
    shapes: Array,
    sums: Array,
    out: Array,
) -> None:
    """out [S, K] = sums times Dir(a + n) over positions, in logs since the shapes may be tiny."""
    out[:] = ZERO
    for e in range(text.entries[t], text.entries[t + 1]):
        if assignments[e, LAYER] == layer:
            out[centre_of(text, e, width) - assignments[e, COLUMN], assignments[e, FILTER]] += 1
    work = np.zeros((3, len(shapes)), np.float32)
    posterior, largest, totals = work[0], work[1], work[2]
    for s in range(len(out)):
        for k in range(len(shapes)):
            posterior[k] = shapes[k] + out[s, k]
        fill_log_gammas(fork(stream, s), posterior, out[s])
        for k in range(len(shapes)):
            largest[k] = out[s, k] if s == 0 or out[s, k] > largest[k] else largest[k]
    for s in range(len(out)):
        for k in range(len(shapes)):
            out[s, k] = exp(max(out[s, k] - largest[k], f32(-40.0)))
            totals[k] += out[s, k]
    for s in range(len(out)):
        for k in range(len(shapes)):
            out[s, k] *= sums[k] / totals[k]
