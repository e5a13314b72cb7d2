"""Passing counts against a chain: a sentence's tables, and the source of each."""

from typing import NamedTuple

import numpy as np

from convpgds.kernels.cpu.chains import fill_counts, fill_shapes, in_chain_order, predecessor
from convpgds.kernels.cpu.gammas import Room, make_room
from convpgds.kernels.cpu.jit import helper, in_lanes, leaf
from convpgds.kernels.cpu.layout import (
    Prior,
    Text,
    base_row,
    length_of,
    sentence_of,
    sentence_stream,
)
from convpgds.kernels.cpu.random import Stream, fork
from convpgds.kernels.cpu.simd import (
    ZERO,
    Array,
    f32,
    i64,
    u32,
    uniform32,
)
from convpgds.kernels.cpu.vectors import list_nonzero, pick, short_dot
from convpgds.kernels.records import COLUMN, FILTER, LAYER, NEGLIGIBLE


class Seating(NamedTuple):
    """The tables of the sentence in hand, as a list. A document has no more than it has entries."""

    filters: Array  # [entries + 1] int32
    ordinals: Array  # [entries + 1] int32: which of its filter's tables each is
    targets: Array  # [entries + 1] scratch
    totals: Array  # [K] int32, and all 0 between sentences
    listed: Array  # scratch, as in `Room`


@helper
def make_seating(n_entries: int, room: Room) -> Seating:
    lists, targets = np.empty((2, n_entries + 1), np.int32), np.empty(n_entries + 1, np.float32)
    totals = np.zeros(room.whole.shape[1], np.int32)
    return Seating(lists[0], lists[1], targets, totals, room.whole[0])


@leaf
def seat_sentence(
    stream: Stream,
    given: Array,
    columns: Array,
    length: int,
    width: int,
    layer: int,
    shapes: Array,
    counts: Array,
    back: Array,
    seating: Seating,
) -> int:
    """List the tables, and count them: CRT(entries, a) at each position, and those of `back`.

    `given` and `columns` are the sentence's assignments and columns.
    """
    filters, ordinals, _, totals, listed = seating
    n_own, n_tables, entry_stream = 0, 0, fork(stream, 0)
    for e in range(len(given)):  # the tables will overwrite this list, no faster than it is read
        filters[u32(n_own)] = e
        n_own += given[e, LAYER] == layer
    for i in range(n_own):
        e = u32(filters[i])
        k, position = u32(given[e, FILTER]), columns[e] - given[e, COLUMN]
        seated, other = 0, i64(e) - 1
        while other >= 0 and columns[e] - columns[other] < width:
            seated += (
                (given[other, LAYER] == layer)
                & (given[other, FILTER] == k)
                & (columns[other] - given[other, COLUMN] == position)
            )
            other -= 1
        filters[u32(n_tables)] = k
        n_tables += uniform32(entry_stream, e) * (shapes[k] + f32(seated)) <= shapes[k]
    back_stream = fork(stream, 1)
    for place in range(list_nonzero(back, listed)):
        k = u32(listed[place])
        pooled, own_stream = f32(length) * shapes[k], fork(back_stream, k)
        for i in range(back[k]):
            filters[u32(n_tables)] = k
            n_tables += uniform32(own_stream, i) * (pooled + counts[k] + f32(i)) <= pooled
    for i in range(n_tables):
        ordinals[i] = totals[u32(filters[i])]
        totals[u32(filters[i])] += 1
    for i in range(n_tables):
        totals[u32(filters[i])] = 0
    return n_tables


@leaf
def hand_back(
    stream: Stream,
    text: Text,
    prior: Prior,
    sums: Array,
    j: int,
    layer: int,
    previous: int,
    shapes: Array,
    seating: Seating,
    n_tables: int,
    back: Array,
    own: Array,
    pairs: Array,
) -> None:
    """Give each table to a source in sentence `previous` or to the document, by their parts of a.

    Adds to `back` [K], to `own` [K], and to `pairs` [K, K] unless that is empty. With no sentence
    before, the document takes all.
    """
    filters, ordinals, targets, _, _ = seating
    if previous < 0:
        for i in range(n_tables):
            own[u32(filters[i])] += 1
        return
    incoming, sources = prior.incoming[layer], sums[layer, previous]
    base, table_stream = prior.bases[layer, base_row(prior, j)], fork(stream, 2)
    scale, n_carried = f32(length_of(text, previous)) / prior.carried, 0
    for i in range(n_tables):
        k = u32(filters[i])
        documents_part, total = scale * prior.fresh * base[k], scale * shapes[k]
        if shapes[k] <= f32(NEGLIGIBLE):  # so a was raised, and is not the sum of its parts
            total = short_dot(incoming[k], sources) + documents_part
        target = uniform32(fork(table_stream, k), ordinals[i]) * total - documents_part
        own[k] += target < ZERO
        filters[u32(n_carried)], targets[u32(n_carried)] = k, target
        n_carried += not target < ZERO
    for i in range(n_carried):
        k = u32(filters[i])
        source = pick(incoming[k], sources, targets[i])
        if source >= 0:
            back[source] += 1
            if len(pairs):
                pairs[k, source] += 1


@in_lanes
def draw_tables(
    lane: int,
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
    work, room = np.empty((2, sums.shape[2]), np.float32), make_room(sums.shape[2])
    scratch = work, room, make_seating(len(assignments), room)
    for j in range(lanes[lane], lanes[lane + 1]):
        outputs = back, pairs[lane], own
        _document_tables(key, text, prior, assignments, sums, width, j, *outputs, *scratch)


@leaf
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
    work: Array,
    room: Room,
    seating: Seating,
) -> None:
    shapes, counts = work[0], work[1]
    for layer in range(len(sums)):
        for step in range(text.sentences[j + 1] - text.sentences[j] - 1, -1, -1):
            t = in_chain_order(text, j, layer, step)
            stream = sentence_stream(fork(key, layer), text, j, t)
            fill_shapes(text, prior, sums, j, layer, t, room, shapes)
            fill_counts(text, assignments, layer, t, counts)
            sentence, returned = sentence_of(text, assignments, t), back[layer, t]
            n = seat_sentence(stream, *sentence, width, layer, shapes, counts, returned, seating)
            previous = predecessor(text, prior, j, layer, t)
            outputs = back[layer, previous], own[layer, j], pairs[layer]
            hand_back(stream, text, prior, sums, j, layer, previous, shapes, seating, n, *outputs)
