"""Passing counts against a chain and drawing sums along it, one sentence at a time."""

import math

import numpy as np
from numba import prange

from convpgds.kernels.cpu.jit import helper, inner, leaf, serial, threaded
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
    add_scaled,
    exp,
    f32,
    fill_log_gammas,
    u32,
    uniform32,
)
from convpgds.kernels.cpu.vectors import pick, short_dot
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
    text: Text, prior: Prior, sums: Array, j: int, layer: int, t: int, live: Array, shapes: Array
) -> None:
    """shapes [K] = a_t. Most sums are exactly 0; the others are listed in `live` [K], int32."""
    previous, factor = predecessor(text, prior, j, layer, t), prior.concentration
    base = prior.bases[layer, base_row(prior, j)]
    if previous < 0:
        for k in range(len(shapes)):
            shapes[k] = base[k]
    else:
        factor = prior.carried / f32(length_of(text, previous))
        sources, rows, n_live = sums[layer, previous], prior.outgoing[layer], 0
        for source in range(len(sources)):
            live[n_live] = source
            n_live += sources[source] != ZERO
        for k in range(len(shapes)):
            shapes[k] = prior.fresh / factor * base[k]
        for i in range(0, n_live - 3, 4):  # four rows a pass, to spare loads and stores
            p, q, r, s = rows[live[i]], rows[live[i + 1]], rows[live[i + 2]], rows[live[i + 3]]
            w, x = sources[live[i]], sources[live[i + 1]]
            y, z = sources[live[i + 2]], sources[live[i + 3]]
            for k in range(len(shapes)):
                shapes[k] += w * p[k] + x * q[k] + y * r[k] + z * s[k]
        for i in range(n_live - n_live % 4, n_live):
            add_scaled(shapes, sources[live[i]], rows[live[i]])
    for k in range(len(shapes)):
        shapes[k] = max(factor * shapes[k], f32(NEGLIGIBLE))


@helper
def fill_counts(text: Text, assignments: Array, layer: int, t: int, counts: Array) -> None:
    """counts [K] = entries of sentence t given to each filter of the layer."""
    counts[:] = ZERO
    for e in range(text.entries[t], text.entries[t + 1]):
        if assignments[e, LAYER] == layer:
            counts[assignments[e, FILTER]] += f32(1.0)


@leaf
def seat_sentence(
    stream: Stream,
    text: Text,
    assignments: Array,
    width: int,
    layer: int,
    t: int,
    shapes: Array,
    counts: Array,
    back: Array,
    tables: Array,
) -> None:
    """tables [K] = sum over positions of CRT(entries there, a), plus those of the counts `back`."""
    tables[:] = 0
    first, stop, entry_stream = text.entries[t], text.entries[t + 1], fork(stream, 0)
    given, columns = assignments[first:stop], text.columns[first:stop]
    for e in range(len(given)):
        if given[e, LAYER] != layer:
            continue
        k, position = u32(given[e, FILTER]), columns[e] - given[e, COLUMN]
        seated, other = 0, e - 1
        while other >= 0 and columns[e] - columns[other] < width:
            seated += (
                (given[other, LAYER] == layer)
                & (given[other, FILTER] == k)
                & (columns[other] - given[other, COLUMN] == position)
            )
            other -= 1
        tables[k] += uniform32(entry_stream, e) * (shapes[k] + f32(seated)) <= shapes[k]
    length, back_stream = f32(length_of(text, t)), fork(stream, 1)
    for k in range(len(shapes)):
        if back[k] == 0:
            continue
        pooled = length * shapes[k]
        for i in range(back[k]):
            u = uniform32(fork(back_stream, k), i)
            tables[k] += u * (pooled + counts[k] + f32(i)) <= pooled


@leaf
def hand_back(
    stream: Stream,
    text: Text,
    prior: Prior,
    sums: Array,
    j: int,
    layer: int,
    previous: int,
    tables: Array,
    back: Array,
    own: Array,
    pairs: Array,
) -> None:
    """Give each table to a source in sentence `previous` or to the document, by their parts of a.

    Adds to `back` [K], to `own` [K], and to `pairs` [K, K] unless that is empty. With no sentence
    before, the document takes all.
    """
    if previous < 0:
        for k in range(len(tables)):
            own[k] += tables[k]
        return
    incoming, sources = prior.incoming[layer], sums[layer, previous]
    base = prior.bases[layer, base_row(prior, j)]
    odds = prior.fresh * f32(length_of(text, previous)) / prior.carried
    for k in range(len(tables)):
        if tables[k] == 0:
            continue
        documents_part = odds * base[k]
        total = short_dot(incoming[k], sources) + documents_part
        for i in range(tables[k]):
            target = uniform32(fork(fork(stream, 2), k), i) * total
            if target < documents_part:
                own[k] += 1
                continue
            source = pick(incoming[k], sources, target - documents_part)
            if source >= 0:
                back[source] += 1
                if len(pairs):
                    pairs[k, source] += 1


@leaf
def fill_gammas(stream: Stream, shapes: Array, out: Array) -> None:
    fill_log_gammas(stream, shapes, out)
    for m in range(len(out)):
        out[m] = exp(out[m])


@leaf
def draw_thetas(
    stream: Stream, prior: Prior, themes: Grouping, j: int, own: Array, scratch: Array
) -> None:
    """theta ~ Gam(alpha + the document's `own` [C, K] tables, rate). Renews its bases to match."""
    thetas, shapes = themes.thetas[j], scratch[: themes.thetas.shape[1]]
    shapes[:] = themes.prior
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


@leaf
def draw_sum(
    stream: Stream,
    length: int,
    shapes: Array,
    counts: Array,
    back: Array,
    rate: float,
    scratch: Array,
    out: Array,
) -> None:
    """out [K] ~ Gam(S a + n + back, rate)."""
    for k in range(len(out)):
        scratch[k] = f32(length) * shapes[k] + counts[k] + f32(back[k])
    fill_log_gammas(stream, scratch, out)
    for k in range(len(out)):
        value = exp(out[k]) / rate
        out[k] = ZERO if value < f32(NEGLIGIBLE) else value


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


@threaded
def draw_tables(
    lanes: Array,
    key: int,
    text: Text,
    prior: Prior,
    assignments: Array,
    sums: Array,
    width: int,
    back: Array,
    pairs: Array,
    own: Array,
) -> None:
    """`pairs` has one leading slice for each lane."""
    for lane in prange(len(lanes) - 1):
        for j in range(lanes[lane], lanes[lane + 1]):
            _document_tables(key, text, prior, assignments, sums, width, j, back, pairs[lane], own)


@inner
def _document_tables(
    key: int,
    text: Text,
    prior: Prior,
    assignments: Array,
    sums: Array,
    width: int,
    j: int,
    back: Array,
    pairs: Array,
    own: Array,
) -> None:
    n_layers, _, n_filters = sums.shape
    shapes, counts = np.empty(n_filters, np.float32), np.empty(n_filters, np.float32)
    tables, live = np.empty(n_filters, np.int32), np.empty(n_filters, np.int32)
    for layer in range(n_layers):
        for step in range(text.sentences[j + 1] - text.sentences[j] - 1, -1, -1):
            t = in_chain_order(text, j, layer, step)
            stream = sentence_stream(fork(key, layer), text, j, t)
            fill_shapes(text, prior, sums, j, layer, t, live, shapes)
            fill_counts(text, assignments, layer, t, counts)
            seat_sentence(
                stream, text, assignments, width, layer, t, shapes, counts, back[layer, t], tables
            )
            previous = predecessor(text, prior, j, layer, t)
            outputs = back[layer, previous], own[layer, j], pairs[layer]
            hand_back(stream, text, prior, sums, j, layer, previous, tables, *outputs)


@threaded
def draw_sums(
    lanes: Array,
    key: int,
    text: Text,
    prior: Prior,
    assignments: Array,
    back: Array,
    rates: Array,
    sums: Array,
) -> None:
    for lane in prange(len(lanes) - 1):
        work = np.empty((3, sums.shape[2]), np.float32)
        shapes, counts, scratch = work[0], work[1], work[2]
        live = np.empty(len(shapes), np.int32)
        for j in range(lanes[lane], lanes[lane + 1]):
            for layer in range(len(sums)):
                for step in range(text.sentences[j + 1] - text.sentences[j]):
                    t = in_chain_order(text, j, layer, step)
                    stream = sentence_stream(fork(key, layer), text, j, t)
                    fill_shapes(text, prior, sums, j, layer, t, live, shapes)
                    fill_counts(text, assignments, layer, t, counts)
                    length, rate, out = length_of(text, t), rates[layer, t], sums[layer, t]
                    draw_sum(stream, length, shapes, counts, back[layer, t], rate, scratch, out)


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
        shapes, live = np.empty(sums.shape[2], np.float32), np.empty(sums.shape[2], np.int32)
        for j in range(lanes[lane], lanes[lane + 1]):
            for layer in range(len(sums)):
                for t in range(text.sentences[j], text.sentences[j + 1]):
                    fill_shapes(text, prior, sums, j, layer, t, live, shapes)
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
