"""The collapsed local sweep: the order in which a document's tokens, tables and sums move."""

from typing import NamedTuple

import numpy as np

from convpgds.kernels.cpu.chains import (
    draw_sum,
    draw_thetas,
    fill_counts,
    fill_shapes,
    predecessor,
)
from convpgds.kernels.cpu.gammas import Room, make_room
from convpgds.kernels.cpu.jit import in_lanes, leaf
from convpgds.kernels.cpu.layout import (
    Grouping,
    Prior,
    Text,
    length_of,
    sentence_of,
    sentence_stream,
)
from convpgds.kernels.cpu.random import Stream, fork
from convpgds.kernels.cpu.resample import Filters, Record, Workspace, resample_tokens
from convpgds.kernels.cpu.simd import ONE, ZERO, Array, f32, i64
from convpgds.kernels.cpu.tables import Seating, hand_back, make_seating, seat_sentence
from convpgds.kernels.cpu.vectors import LANES

FORWARD, BACKWARD = 0, 1
TOKENS, THETAS, TABLES, SUMS = 0, 1, 2, 4  # a sweep's streams; the last two add the layer


class State(NamedTuple):
    assignments: Array
    sums: Array
    rates: Array


class Collected(NamedTuple):
    """`Tables`, for sweeps that end with them. Otherwise all are empty."""

    back: Array
    pairs: Array  # one leading slice for each lane
    own: Array


class Document(NamedTuple):
    """Arrays for the document in hand."""

    shapes: Array  # [T, C, K] a
    back: Array  # [T, C, K]
    own: Array  # [C, K]
    seating: Seating
    room: Room


@in_lanes
def sweep(
    lane: int,
    lanes: Array,
    key: int,
    text: Text,
    values: Array,
    prior: Prior,
    themes: Grouping,
    state: State,
    record: Record,
    collected: Collected,
    burn_in: int,
    kept: int,
) -> None:
    """Allocate once for all of a thread's documents."""
    (n_layers, _, n_filters), most_sentences, most_entries = state.sums.shape, 0, 0
    for j in range(lanes[lane], lanes[lane + 1]):
        first, stop = text.sentences[j], text.sentences[j + 1]
        most_sentences = max(most_sentences, stop - first)
        most_entries = max(most_entries, text.entries[stop] - text.entries[first])
    floats = np.empty((most_sentences + 2, n_layers, n_filters), np.float32)
    whole = np.empty((most_sentences + 1, n_layers, n_filters), np.int32)
    running = np.empty(most_entries + values.shape[1] + 3, np.float32)
    padded = np.empty((2, -(-n_filters // LANES) * LANES), np.float32)
    by_entry = running[2:], np.empty(most_entries, np.int32)
    work = Workspace(running[:2], floats[0], floats[1], padded[0], padded[1], *by_entry)
    room = make_room(n_filters)
    document = Document(floats[2:], whole[1:], whole[0], make_seating(most_entries, room), room)
    filters = Filters(values, themes.background_words, themes.n_shared, themes.background_rate)
    pairs, all_back, all_own = collected.pairs[lane], collected.back, collected.own
    back, own, chained = document.back, document.own, len(prior.incoming) > 0
    for j in range(lanes[lane], lanes[lane + 1]):
        model = filters, prior, themes
        _sweep_document(key, text, *model, state, record, pairs, burn_in, kept, j, document, work)
        for layer in range(len(all_own)):
            for k in range(n_filters):
                all_own[layer, j, k] = own[layer, k]
            for step, t in enumerate(range(text.sentences[j], text.sentences[j + 1])):
                for k in range(n_filters * chained):
                    all_back[layer, t, k] = back[step, layer, k]


@leaf
def _sweep_document(
    key: int,
    text: Text,
    filters: Filters,
    prior: Prior,
    themes: Grouping,
    state: State,
    record: Record,
    pairs: Array,
    burn_in: int,
    kept: int,
    j: int,
    document: Document,
    work: Workspace,
) -> None:
    """All sweeps of one document, while its rows of D are in the cache.

    The order is what makes the sweep exact: at sentence t, the forward sums from t on and the
    backward sums up to t are integrated out. Between two sweeps there is a moment when all sums
    are, and every table is drawn. Theta moves then, and needs no pass of its own. With room in
    `pairs` [C, K, K], the last sweep stops at that moment.
    """
    (assignments, sums, rates), (shapes, back, own, seating, room) = state, document
    scratch = room.floats[-1]
    first, stop, n_layers = text.sentences[j], text.sentences[j + 1], len(sums)
    counts, width, n_sweeps = work.counts, filters.values.shape[1], burn_in + kept
    collects, chained = pairs.shape[2] > 0, len(prior.incoming) > 0
    moves_thetas = themes.thetas.shape[1] > 0 and n_sweeps > 1

    def forget_tables(layer: int) -> None:
        own[layer] = 0
        for step in range(stop - first):
            back[step, layer] = 0

    def pass_counts(root: Stream, layer: int, t: int, for_good: bool) -> None:
        previous = predecessor(text, prior, j, layer, t)
        if previous >= 0 or moves_thetas or for_good:
            stream = sentence_stream(fork(root, TABLES + layer), text, j, t)
            a, returned = shapes[t - first, layer], back[t - first, layer]
            sentence = sentence_of(text, assignments, t)
            n = seat_sentence(stream, *sentence, width, layer, a, counts[layer], returned, seating)
            out, counted = back[max(previous - first, 0), layer], pairs[layer]
            outputs = out, own[layer], counted[: len(counted) * for_good]
            hand_back(stream, text, prior, sums, j, layer, previous, a, seating, n, *outputs)

    def redraw_sum(root: Stream, layer: int, t: int) -> None:
        stream = sentence_stream(fork(root, SUMS + layer), text, j, t)
        a, returned = shapes[t - first, layer], back[t - first, layer]
        length, rate = length_of(text, t), rates[layer, t]
        draw_sum(stream, length, a, counts[layer], returned, rate, room, sums[layer, t])

    for t in range(first, stop):
        for layer in range(n_layers):
            fill_shapes(text, prior, sums, j, i64(layer), t, room, shapes[t - first, layer])
    work.running[0] = ZERO
    # Plain integers, not literals: Numba would compile each callee again for each literal.
    forward, backward = i64(FORWARD), i64(BACKWARD)
    for index in range(n_sweeps + 1):
        root, finished, last = fork(key, index), index == n_sweeps, index == n_sweeps - 1
        # Only a neighbour in a chain reads a sentence's sums before the end.
        needs_sums = chained and (stop - first > 1 or last)
        if n_layers == 2 and (collects or not finished):
            forget_tables(backward)
            for t in range(first, stop):
                fill_counts(text, assignments, backward, t, counts[backward])
                pass_counts(root, backward, t, finished)
        if index and moves_thetas and not finished:
            draw_thetas(fork(fork(root, THETAS), text.keys[j]), prior, themes, j, own, scratch)
        if index and not (finished and collects):  # end the sweep before
            for t in range(first, stop):
                fill_shapes(text, prior, sums, j, forward, t, room, shapes[t - first, forward])
                if needs_sums or finished:
                    fill_counts(text, assignments, forward, t, counts[forward])
                    redraw_sum(fork(key, index - 1), forward, t)
        if finished:
            break
        share = ZERO if index < burn_in else ONE / f32(kept)
        forget_tables(forward)
        for t in range(stop - 1, first - 1, -1):
            if n_layers == 2:
                fill_shapes(text, prior, sums, j, backward, t, room, shapes[t - first, backward])
            for layer in range(n_layers):
                work.inverse_rates[layer] = ONE / rates[layer, t]
            stream = sentence_stream(fork(root, TOKENS), text, j, t)
            a, returned = shapes[t - first], back[t - first]
            resample_tokens(stream, text, filters, assignments, record, share, t, a, returned, work)
            pass_counts(root, forward, t, last and collects)
            if n_layers == 2 and (needs_sums or (last and not collects)):
                redraw_sum(root, backward, t)
