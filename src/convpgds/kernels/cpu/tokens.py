"""The convolution of the filters with w, evaluated only where there is a word."""

import numpy as np
from numba import prange

from convpgds.kernels.cpu.jit import inline, threaded
from convpgds.kernels.cpu.layout import (
    Text,
    centre_of,
    covering_columns,
    length_of,
    sentence_stream,
)
from convpgds.kernels.cpu.random import fork
from convpgds.kernels.cpu.simd import ZERO, Array, dot, uniform32
from convpgds.kernels.cpu.vectors import pick
from convpgds.kernels.records import COLUMN, FILTER, LAYER


@inline
def fill_terms(text: Text, filters: Array, weights: Array, t: int, e: int, terms: Array) -> float:
    """terms [C, F] = entry e's rate by layer and filter column. Returns their sum."""
    width, total = filters.shape[1], ZERO
    centre = centre_of(text, e, width)
    terms[:] = ZERO
    for layer in range(len(weights)):
        for f in covering_columns(centre, length_of(text, t), width):
            position = text.positions[t] + centre - f
            terms[layer, f] = dot(filters[text.words[e], f], weights[layer, position])
            total += terms[layer, f]
    return total


@threaded
def token_rates(lanes: Array, text: Text, filters: Array, weights: Array, rates: Array) -> None:
    for lane in prange(len(lanes) - 1):
        terms = np.empty((len(weights), filters.shape[1]), np.float32)
        for t in range(text.sentences[lanes[lane]], text.sentences[lanes[lane + 1]]):
            for e in range(text.entries[t], text.entries[t + 1]):
                rates[e] = fill_terms(text, filters, weights, t, e, terms)


@threaded
def allocate(
    lanes: Array, key: int, text: Text, filters: Array, weights: Array, assignments: Array
) -> None:
    width = filters.shape[1]
    for lane in prange(len(lanes) - 1):
        terms = np.empty((len(weights), width), np.float32)
        for j in range(lanes[lane], lanes[lane + 1]):
            for t in range(text.sentences[j], text.sentences[j + 1]):
                stream = sentence_stream(fork(key, 0), text, j, t)
                for e in range(text.entries[t], text.entries[t + 1]):
                    total = fill_terms(text, filters, weights, t, e, terms)
                    target = uniform32(stream, e - text.entries[t]) * total
                    centre = centre_of(text, e, width)
                    nearest = max(0, centre - length_of(text, t) + 1)
                    layer, f, rest = _pick_term(terms, target, nearest)
                    position = text.positions[t] + centre - f
                    k = pick(filters[text.words[e], f], weights[layer, position], rest)
                    assignments[e, LAYER] = layer
                    assignments[e, COLUMN] = f
                    assignments[e, FILTER] = max(k, 0)


@inline
def _pick_term(terms: Array, target: float, fallback_column: int) -> tuple[int, int, float]:
    """The term in which `target` falls, and what is left of it there."""
    chosen = 0, fallback_column, ZERO
    for layer in range(terms.shape[0]):
        for f in range(terms.shape[1]):
            if terms[layer, f] > ZERO and target >= ZERO:
                chosen = layer, f, target
                target -= terms[layer, f]
    return chosen
