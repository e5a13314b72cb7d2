"""The collapsed local sweep: tokens are resampled with w integrated out of their sentence.

A token picks (layer, position, filter) with weight D[word, f, k] (a + n at that position) boost,
where boost = (1 + back / (S a + n in the sentence)) / rate. The part in `a` is the same at every
position, so it takes one dot product for each filter column. The part in n is non-zero only where
a neighbouring token sits.
"""

from typing import NamedTuple

import numpy as np
from numba import prange

from convpgds.kernels.cpu.chains import (
    draw_sum,
    draw_thetas,
    fill_counts,
    fill_shapes,
    hand_back,
    predecessor,
    seat_sentence,
)
from convpgds.kernels.cpu.jit import inline, leaf, serial, threaded
from convpgds.kernels.cpu.layout import (
    Grouping,
    Prior,
    Text,
    centre_of,
    covering_columns,
    length_of,
    sentence_stream,
)
from convpgds.kernels.cpu.random import Stream, fork
from convpgds.kernels.cpu.simd import ONE, ZERO, Array, add_scaled, dot, f32, i64, pick, uniform32
from convpgds.kernels.records import COLUMN, FILTER, LAYER

FORWARD, BACKWARD = 0, 1
TOKENS, THETAS, TABLES, SUMS = 0, 1, 2, 4  # a sweep's streams; the last two add the layer


class State(NamedTuple):
    assignments: Array
    sums: Array
    rates: Array


class Record(NamedTuple):
    """What inference hides and accumulates. All are empty in training."""

    column_mass: Array
    hidden: Array
    mean_sums: Array
    mean_counts: Array
    probabilities: Array


class Sentence(NamedTuple):
    """The sentence in hand."""

    length: float
    shapes: Array  # [C, K] a
    back: Array  # [C, K]
    rates: Array  # [C]
    counts: Array  # [C, K] n
    boosts: Array  # [C, K]
    fresh: Array  # [K] a boost, summed over layers
    worth: Array  # [K] a boost / rate, likewise: what a token adds to the mean of w
    pending: Array  # [K] D over each token's total, summed since `fresh` last changed
    masses: Array  # [F] scratch


@threaded
def sweep(
    lanes: Array,
    key: int,
    text: Text,
    filters: Array,
    prior: Prior,
    themes: Grouping,
    state: State,
    record: Record,
    burn_in: int,
    kept: int,
) -> None:
    for lane in prange(len(lanes) - 1):
        for j in range(lanes[lane], lanes[lane + 1]):
            _sweep_document(key, text, filters, prior, themes, state, record, burn_in, kept, j)


@serial
def _sweep_document(
    key: int,
    text: Text,
    filters: Array,
    prior: Prior,
    themes: Grouping,
    state: State,
    record: Record,
    burn_in: int,
    kept: int,
    j: int,
) -> None:
    """All sweeps of one document, while its rows of D are in the cache.

    The order is what makes the sweep exact: at sentence t, the forward sums from t on and the
    backward sums up to t are integrated out. Between two sweeps there is a moment when all sums
    are, and every table is drawn; theta moves then, and needs no pass of its own.
    """
    assignments, sums, rates = state
    n_layers, _, n_filters = sums.shape
    first, stop, width = text.sentences[j], text.sentences[j + 1], filters.shape[1]
    shapes = np.empty((stop - first, n_layers, n_filters), np.float32)
    back = np.empty((stop - first, n_layers, n_filters), np.int32)
    layered = np.empty((2, n_layers, n_filters), np.float32)
    flat = np.empty((4, n_filters), np.float32)
    counts, scratch, tables = layered[0], flat[0], np.empty(n_filters, np.int32)
    masses, own_rates = np.empty(width, np.float32), np.empty(n_layers, np.float32)
    live, own, no_pairs = np.empty_like(tables), np.zeros_like(tables), np.empty((0, 0), np.int32)
    moves_thetas = themes.thetas.shape[1] > 0 and burn_in + kept > 1

    def pass_counts(root: Stream, layer: int, t: int) -> None:
        previous = predecessor(text, prior, j, layer, t)
        if previous >= 0 or moves_thetas:
            stream = sentence_stream(fork(root, TABLES + layer), text, j, t)
            a, returned = shapes[t - first, layer], back[t - first, layer]
            seat_sentence(
                stream, text, assignments, width, layer, t, a, counts[layer], returned, tables
            )
            if previous >= 0:
                out = back[previous - first, layer]
                hand_back(stream, text, prior, sums, j, layer, previous, tables, out, own, no_pairs)
            else:
                for k in range(n_filters):
                    own[k] += tables[k]

    def redraw_sum(root: Stream, layer: int, t: int) -> None:
        stream = sentence_stream(fork(root, SUMS + layer), text, j, t)
        a, returned = shapes[t - first, layer], back[t - first, layer]
        length, rate = length_of(text, t), rates[layer, t]
        draw_sum(stream, length, a, counts[layer], returned, rate, scratch, sums[layer, t])

    for t in range(first, stop):
        for layer in range(n_layers):
            fill_shapes(text, prior, sums, j, i64(layer), t, live, shapes[t - first, layer])
    # Plain integers, not literals: Numba would compile each callee again for each literal.
    forward, backward = i64(FORWARD), i64(BACKWARD)
    for index in range(burn_in + kept + 1):
        root, finished = fork(key, index), index == burn_in + kept
        if n_layers == 2 and not finished:
            back[:, backward] = 0
            for t in range(first, stop):
                fill_counts(text, assignments, backward, t, counts[backward])
                pass_counts(root, backward, t)
        if index and moves_thetas and not finished:
            draw_thetas(fork(fork(root, THETAS), text.keys[j]), prior, themes, j, own, scratch)
        if index:  # end the sweep before
            for t in range(first, stop):
                fill_shapes(text, prior, sums, j, forward, t, live, shapes[t - first, forward])
                if len(prior.incoming) or finished:  # without a chain, no sweep reads the sums
                    fill_counts(text, assignments, forward, t, counts[forward])
                    redraw_sum(fork(key, index - 1), forward, t)
        if finished:
            break
        share = ZERO if index < burn_in else ONE / f32(kept)
        back[:, forward] = 0
        own[:] = 0
        for t in range(stop - 1, first - 1, -1):
            if n_layers == 2:
                fill_shapes(text, prior, sums, j, backward, t, live, shapes[t - first, backward])
            for layer in range(n_layers):
                own_rates[layer] = rates[layer, t]
            length, a, returned = f32(length_of(text, t)), shapes[t - first], back[t - first]
            sentence = Sentence(
                length,
                a,
                returned,
                own_rates,
                counts,
                layered[1],
                flat[1],
                flat[2],
                flat[3],
                masses,
            )
            stream = sentence_stream(fork(root, TOKENS), text, j, t)
            _resample_tokens(stream, text, filters, assignments, record, share, t, sentence)
            pass_counts(root, forward, t)
            if n_layers == 2:
                redraw_sum(root, backward, t)


@leaf
def _resample_tokens(
    stream: Stream,
    text: Text,
    filters: Array,
    assignments: Array,
    record: Record,
    share: float,
    t: int,
    sentence: Sentence,
) -> None:
    """Redraw each token of sentence t, adding `share` of its expectations to the record."""
    length, shapes, back, rates, counts, boosts, fresh, worth, pending, masses = sentence
    first, stop, width = text.entries[t], text.entries[t + 1], filters.shape[1]
    fresh[:] = ZERO
    worth[:] = ZERO
    pending[:] = ZERO
    for layer in range(len(rates)):
        fill_counts(text, assignments, layer, t, counts[layer])
        inverse_rate = ONE / rates[layer]
        for k in range(len(fresh)):
            pooled = length * shapes[layer, k] + counts[layer, k]
            boost = (ONE + f32(back[layer, k]) / pooled) * inverse_rate
            boosts[layer, k] = boost
            fresh[k] += shapes[layer, k] * boost
            worth[k] += shapes[layer, k] * boost * inverse_rate
        if share:
            for k in range(len(fresh)):
                unseen = length * shapes[layer, k] + f32(back[layer, k])
                record.mean_sums[t, k] += share * unseen * inverse_rate

    def settle(k: int) -> None:
        record.mean_sums[t, k] += pending[k] * worth[k]
        record.mean_counts[t, k] += pending[k] * fresh[k]
        pending[k] = ZERO

    def change_count(layer: int, k: int, change: float) -> None:
        counts[layer, k] += change
        if back[layer, k] == 0:  # then n is in no boost
            return
        if share:
            settle(k)
        pooled = length * shapes[layer, k] + counts[layer, k]
        boosts[layer, k] = (ONE + f32(back[layer, k]) / pooled) / rates[layer]
        fresh[k] = worth[k] = ZERO
        for each in range(len(rates)):
            fresh[k] += shapes[each, k] * boosts[each, k]
            worth[k] += shapes[each, k] * boosts[each, k] / rates[each]

    low = high = first  # the entries near enough to share a position with entry e
    for e in range(first, stop):
        if assignments[e, LAYER] >= 0:
            change_count(assignments[e, LAYER], assignments[e, FILTER], -ONE)
            assignments[e, LAYER] = -1
        while text.columns[e] - text.columns[low] >= width:
            low += 1
        while high < stop and text.columns[high] - text.columns[e] < width:
            high += 1
        columns = covering_columns(centre_of(text, e, width), length_of(text, t), width)
        hidden = len(record.hidden) > 0 and record.hidden[e]
        block = record.column_mass if hidden else filters[text.words[e]]

        total = ZERO
        for other in range(low, high):
            total += _joining_weight(text, assignments, boosts, block, e, other)
        joining = total
        for f in columns:
            masses[f] = dot(block[f], fresh)
            total += masses[f]

        if share:
            scale = share / total
            for f in columns:
                add_scaled(pending, scale, block[f])
            for other in range(low, high):
                if assignments[other, LAYER] >= 0:
                    chance = scale * _joining_weight(text, assignments, boosts, block, e, other)
                    joined = assignments[other, FILTER]
                    record.mean_sums[t, joined] += chance / rates[assignments[other, LAYER]]
                    record.mean_counts[t, joined] += chance
            if hidden:
                truth, mass = filters[text.words[e]], ZERO
                for f in columns:
                    mass += dot(truth[f], fresh)
                for other in range(low, high):
                    mass += _joining_weight(text, assignments, boosts, truth, e, other)
                record.probabilities[e] += scale * mass

        target = uniform32(stream, 2 * (e - first)) * total
        layer = column = k = i64(0)
        if target < joining:
            for other in range(low, high):
                weight = _joining_weight(text, assignments, boosts, block, e, other)
                if weight > ZERO and target >= ZERO:
                    layer, k = assignments[other, LAYER], assignments[other, FILTER]
                    column = _joining_column(text, assignments, e, other)
                    target -= weight
        else:
            target -= joining
            for column in columns:
                if target < masses[column]:
                    break
                if column + 1 < columns.stop:
                    target -= masses[column]
            k = max(pick(block[column], fresh, target), 0)
            u = uniform32(stream, 2 * (e - first) + 1)
            layer = i64(len(rates) == 2 and u * fresh[k] > shapes[0, k] * boosts[0, k])
        assignments[e, LAYER], assignments[e, COLUMN], assignments[e, FILTER] = layer, column, k
        change_count(layer, k, ONE)
    if share:
        for each in range(len(pending)):
            settle(each)


@inline
def _joining_column(text: Text, assignments: Array, e: int, other: int) -> int:
    """The filter column that entry e would take at the position of entry `other`."""
    return assignments[other, COLUMN] + text.columns[e] - text.columns[other]


@inline
def _joining_weight(
    text: Text, assignments: Array, boosts: Array, block: Array, e: int, other: int
) -> float:
    layer, k = assignments[other, LAYER], assignments[other, FILTER]
    f = _joining_column(text, assignments, e, other)
    return block[f, k] * boosts[layer, k] if layer >= 0 and 0 <= f < len(block) else ZERO
