"""Redrawing a sentence's tokens in turn, with w integrated out of the sentence.

A token picks (layer, position, filter) with weight D[word, f, k] (a + n at that position) boost,
where boost = (1 + back / (S a + n in the sentence)) / rate. The part in `a` is the same at every
position, so it takes one dot product for each filter column. The part in n is non-zero only where
a neighbouring token sits.

Indices are unsigned where that spares Numba's check for negative ones.
"""

from typing import NamedTuple

from convpgds.kernels.cpu.jit import helper, leaf
from convpgds.kernels.cpu.layout import Text, length_of
from convpgds.kernels.cpu.random import Stream
from convpgds.kernels.cpu.simd import ONE, ZERO, Array, f32, i64, u32, uniform32
from convpgds.kernels.cpu.vectors import LANES, load, pick, prefetch, store, total_of, zeros
from convpgds.kernels.records import COLUMN, FILTER, LAYER

_TINY = f32(1e-30)  # spares the padding 0 / 0


class Filters(NamedTuple):
    values: Array  # [V, F, K] D
    background_words: Array  # [V] bool, or empty without themes
    n_shared: int  # a background word is in none of the filters from this one on
    background_rate: float  # see `Themes`


class Record(NamedTuple):
    """What inference hides and accumulates. All are empty in training."""

    column_mass: Array
    hidden: Array
    mean_sums: Array
    mean_counts: Array
    probabilities: Array


class Workspace(NamedTuple):
    """Arrays for the sentence in hand."""

    inverse_rates: Array  # [C]
    counts: Array  # [C, K] n
    boosts: Array  # [C, K]
    # The next two are padded to whole vectors, so that a row of D can be read past its end.
    fresh: Array  # [K] a boost, summed over layers; 0 in the padding
    pending: Array  # [K] D over each token's total, summed since `fresh` last changed
    running: Array  # [entries + F] a token's weights, as running sums: neighbours, then columns
    moving: Array  # [entries] int32: those to redraw, and then from the end those that rest


@leaf
def resample_tokens(
    stream: Stream,
    text: Text,
    filters: Filters,
    assignments: Array,
    record: Record,
    share: float,
    t: int,
    shapes: Array,
    back: Array,
    work: Workspace,
) -> None:
    """Redraw each token of sentence t, adding `share` of its expectations to the record.

    `shapes` and `back` are the sentence's, [C, K]. The counts are left current.
    """
    inverse_rates, counts, boosts, fresh, pending, running, moving = work
    first, stop = text.entries[t], text.entries[t + 1]
    words, columns, given = (
        text.words[first:stop],
        text.columns[first:stop],
        assignments[first:stop],
    )
    (_, width, n_filters), length = filters.values.shape, length_of(text, t)
    n_moving, resting = 0, uniform32(stream, -1) > filters.background_rate
    for e in range(len(words)):  # with no branch that depends on the word
        hidden = len(record.hidden) > 0 and record.hidden[u32(first + e)]
        rests = resting & _is_background(filters, u32(words[e])) & (given[e, LAYER] >= 0)
        moving[u32(n_moving)] = moving[u32(len(words) - 1 - (e - n_moving))] = e
        n_moving += hidden | (not rests)
    if n_moving:
        _fetch(filters, u32(words[u32(moving[0])]))
    _prepare(given, f32(length), shapes, back, work)
    if share:
        for layer in range(len(shapes)):
            for k in range(0, n_filters, LANES):
                unseen = load(shapes[layer], k) * f32(length) + load(back[layer], k)
                gain = unseen * (share * inverse_rates[layer])
                store(record.mean_sums[t], k, load(record.mean_sums[t], k) + gain)

    def credit(layer: int, k: int, tokens: float) -> None:
        record.mean_counts[u32(t), k] += tokens
        record.mean_sums[u32(t), k] += tokens * inverse_rates[layer]

    def change_count(layer: int, k: int, change: float) -> None:
        counts[layer, k] += change
        if back[layer, k]:  # or else n is in no boost
            if share:
                for each in range(len(shapes)):
                    credit(each, k, pending[k] * shapes[each, k] * boosts[each, k])
                pending[k] = ZERO
            pooled = f32(length) * shapes[layer, k] + counts[layer, k]
            boosts[layer, k] = (ONE + f32(back[layer, k]) / pooled) * inverse_rates[layer]
            fresh[k] = shapes[0, k] * boosts[0, k]
            if len(shapes) == 2:
                fresh[k] += shapes[1, k] * boosts[1, k]

    low = high = u32(0)  # the entries near enough to share a position with entry e
    for turn in range(n_moving):
        e = i64(u32(moving[turn]))
        word, hidden = u32(words[e]), len(record.hidden) > 0 and record.hidden[u32(first + e)]
        _fetch(filters, u32(words[u32(moving[u32(min(turn + 1, n_moving - 1))])]))
        common = _is_background(filters, word)
        if given[e, LAYER] >= 0:
            change_count(u32(given[e, LAYER]), u32(given[e, FILTER]), -ONE)
            given[e, LAYER] = -1
        while columns[e] - columns[u32(low)] >= width:
            low += 1
        while high < len(words) and columns[u32(high)] - columns[e] < width:
            high += 1
        centre = columns[e] + (width - 1) // 2
        lowest, n_near = max(0, centre - length + 1), high - low
        n_terms = n_near + min(width, centre + 1) - lowest
        near = given, columns, low, high, e

        block, reach, truth = filters.values[word], filters.n_shared if common else n_filters, ZERO
        if hidden:
            if share:
                truth = _weigh(near, lowest, n_terms, block, reach, work)
            block, reach = record.column_mass, n_filters
        total = _weigh(near, lowest, n_terms, block, reach, work)

        if share:
            scale = share / total
            if hidden:
                record.probabilities[first + e] += scale * truth
            for f in range(lowest, lowest + n_terms - n_near):
                for k in range(0, reach, LANES):
                    store(pending, k, load(pending, k) + load(block, f * n_filters + k) * scale)
            for i in range(n_near):
                chance, other = scale * (running[i + 1] - running[i]), u32(low + i)
                credit(u32(max(given[other, LAYER], 0)), u32(max(given[other, FILTER], 0)), chance)

        target, term = uniform32(stream, 2 * e) * total, i64(0)
        for i in range(1, n_terms):
            term += running[i] <= target
        if term < n_near and total > ZERO:
            other = u32(low + term)
            layer, chosen = i64(given[other, LAYER]), i64(given[other, FILTER])
            column = given[other, COLUMN] + columns[e] - columns[other]
        else:
            column = lowest + max(term - n_near, 0)
            chosen = max(pick(block[u32(column)], fresh, target - running[u32(term)]), 0)
            layer = i64(0)
            if len(shapes) == 2:
                forwards = shapes[0, u32(chosen)] * boosts[0, u32(chosen)]
                layer = i64(uniform32(stream, 2 * e + 1) * fresh[u32(chosen)] > forwards)
        given[e, LAYER], given[e, COLUMN], given[e, FILTER] = layer, column, chosen
        change_count(u32(layer), u32(chosen), ONE)

    if share:
        for turn in range(n_moving, len(words)):
            rested = given[u32(moving[turn])]
            credit(u32(rested[LAYER]), u32(rested[FILTER]), share)
        for layer in range(len(shapes)):
            for k in range(0, n_filters, LANES):
                tokens = load(pending, k) * load(shapes[layer], k) * load(boosts[layer], k)
                store(record.mean_counts[t], k, load(record.mean_counts[t], k) + tokens)
                gain = tokens * inverse_rates[layer]
                store(record.mean_sums[t], k, load(record.mean_sums[t], k) + gain)


@helper
def _prepare(given: Array, length: float, shapes: Array, back: Array, work: Workspace) -> None:
    """Count the sentence's tokens, and work out the boosts."""
    counts, boosts = work.counts, work.boosts
    for k in range(0, counts.size, LANES):
        store(counts, k, zeros())
    for e in range(len(given)):
        if given[e, LAYER] >= 0:
            counts[u32(given[e, LAYER]), u32(given[e, FILTER])] += ONE
    for k in range(0, len(work.fresh), LANES):
        fresh = zeros()
        for layer in range(len(shapes)):
            pooled = load(shapes[layer], k) * length + load(counts[layer], k) + _TINY
            boost = (load(back[layer], k) / pooled + ONE) * work.inverse_rates[layer]
            store(boosts[layer], k, boost)
            fresh = fresh + load(shapes[layer], k) * boost
        store(work.fresh, k, fresh)
        store(work.pending, k, zeros())


@helper
def _is_background(filters: Filters, word: int) -> bool:
    return len(filters.background_words) > 0 and filters.background_words[word]


@helper
def _fetch(filters: Filters, word: int) -> None:
    """Start to bring a word's part of D into the cache."""
    _, width, n_filters = filters.values.shape
    reach = filters.n_shared if _is_background(filters, word) else n_filters
    for row in range(i64(word) * width, (i64(word) + 1) * width):
        for k in range(0, reach, LANES):
            prefetch(filters.values, row * n_filters + k)


@helper
def _weigh(
    near: tuple[Array, Array, int, int, int],
    lowest: int,
    n_terms: int,
    block: Array,
    reach: int,
    work: Workspace,
) -> float:
    """Fill the running sums of entry e's weights, from 0, and return their total.

    First come those of joining each entry from `low` up to `high` at its position, then those of
    each filter column from `lowest`. `block` [F, K] is the word's part of D.
    """
    given, columns, low, high, e = near
    total = ZERO
    for i in range(high - low):
        other = u32(low + i)
        f = u32(given[other, COLUMN] + columns[e] - columns[other])
        # Clamps and a factor, since no processor could predict a branch here.
        possible = f32((given[other, LAYER] >= 0) & (f < len(block)))
        layer, k = u32(max(given[other, LAYER], 0)), u32(max(given[other, FILTER], 0))
        total += block[u32(min(f, len(block) - 1)), k] * work.boosts[layer, k] * possible
        work.running[i + 1] = total
    for i in range(high - low, n_terms):
        sums, start = zeros(), (lowest + i - (high - low)) * block.shape[1]
        for k in range(0, reach, LANES):
            sums = sums + load(block, start + k) * load(work.fresh, k)
        total += total_of(sums)
        work.running[u32(i + 1)] = total
    return total
