"""The hot loops of the Tucker sampler. `contraction.py` prepares their arguments."""

import math

import numpy as np
from numba import prange

from convpgds.kernels.cpu.jit import serial, threaded
from convpgds.kernels.cpu.random import Stream, beta, binomial, crt, fork, uniform
from convpgds.tucker.motif import Pair, draw_value, probability_on

# What `walk` does. A job of 0 or more asks for the exposure of that level; the core is the last.
RATES, ALLOCATE = -2, -1

SMALLEST_LOADING = 1e-30  # tiny shapes underflow, and an exact 0 must mean "off"
_MANY_TABLES = 100.0  # from this concentration on, seating by blocks beats seating by tables


@threaded
def walk(
    job: int,
    key: int,
    cells: np.ndarray,
    counts: np.ndarray,
    levels: np.ndarray,
    children: np.ndarray,
    columns: np.ndarray,
    factors: np.ndarray,
    weights: np.ndarray,
    flows: np.ndarray,
    sums: np.ndarray,
    rates: np.ndarray,
) -> None:
    """Visit sorted `cells` [n, levels], sharing work along the tree of active core entries.

    Going up the tree, a node's weight is the sum of its children's weights times their loadings.
    Leaves weigh the core's values, so the root weighs the cell's rate. Going down, what flows into
    a node is passed to its children. A level is redone only when its index, or a later one,
    changes: cells of one fibre are split among the first mode's components, pooled, and only then
    split further. This is exact, as multinomials with equal probabilities add. For an exposure,
    `counts` are the cells' weights.

    `levels` [levels + 2, 3] has each level's first node, and the start and width of its matrix in
    the flat `factors`. Each block of cells has its own row of `weights` and `flows` [blocks, nodes]
    and of `sums` [blocks, factors.size], so the result does not depend on the number of threads.
    """
    blocks, depth = len(flows), cells.shape[1]
    for block in prange(blocks):
        weight, flow, total = weights[block], flows[block], sums[block]
        cumulative = np.empty(len(weight))
        start, stop = len(cells) * block // blocks, len(cells) * (block + 1) // blocks
        changed = depth - 1
        for i in range(start, stop):
            for level in range(changed, max(job, -1), -1):
                row = np.uint64(levels[level, 1] + cells[i, level] * levels[level, 2])
                for node in range(levels[level, 0], levels[level + 1, 0]):
                    running = 0.0
                    for child in range(children[node], children[node + 1]):
                        running += factors[row + columns[child]] * weight[child]
                        cumulative[child] = running
                    weight[node] = running

            changed = depth - 1
            while i + 1 < stop and changed > 0 and cells[i + 1, changed] == cells[i, changed]:
                changed -= 1
            if job < 0:
                rates[i] = weight[0]
            if job == RATES:
                continue

            flow[0] = counts[i]
            for level in range((changed if job == ALLOCATE else min(changed, job)) + 1):
                row = np.uint64(levels[level, 1] + cells[i, level] * levels[level, 2])
                for node in range(levels[level, 0], levels[level + 1, 0]):
                    left, flow[node] = flow[node], 0.0
                    first, end = children[node], children[node + 1]
                    if left == 0.0:
                        continue
                    if level == job:
                        for child in range(first, end):
                            total[row + columns[child]] += left * weight[child]
                    elif job != ALLOCATE:
                        for child in range(first, end):
                            flow[child] += left * factors[row + columns[child]]
                    elif weight[node] > 0.0:
                        # Conditional binomials while many counts are left, then one at a time.
                        stream, last = fork(fork(key, i), node), np.int64(end) - 1
                        while left > 3 * (last - np.int64(first)) and left > 0.0:
                            place = row + columns[last]
                            share = factors[place] * weight[last] / cumulative[last]
                            taken = binomial(fork(stream, -last), left, share)
                            flow[last] += taken
                            total[place] += taken
                            left, last = left - taken, last - 1
                        for count in range(int(left)):
                            point, chosen = uniform(stream, count) * cumulative[last], first
                            for child in range(first, np.uint64(last)):
                                chosen += np.uint64(cumulative[child] < point)
                            flow[chosen] += 1.0
                            total[row + columns[chosen]] += 1.0


@threaded
def draw_loadings(
    key: int, pair: Pair, densities: np.ndarray, counts: np.ndarray, exposures: np.ndarray
) -> np.ndarray:
    """A factor matrix given its counts and exposures, [rows, columns] like them.

    `densities` [columns] is the prior probability that a loading is not 0.
    """
    loadings = np.zeros(counts.shape)
    for row in prange(len(counts)):
        for column, density in enumerate(densities):
            stream = fork(fork(key, row), column)
            count, exposure = counts[row, column], exposures[row, column]
            if (
                count > 0.0
                or density == 1.0
                or uniform(stream, 0) < probability_on(pair, density, exposure)
            ):
                value = draw_value(fork(stream, 1), pair, count, exposure)
                loadings[row, column] = max(value, SMALLEST_LOADING)
    return loadings


@serial
def draw_densities(key: int, on: np.ndarray, off: np.ndarray) -> np.ndarray:
    """Beta(1 + on, 1 + off), elementwise."""
    densities = np.empty(len(on))
    for i in range(len(on)):
        densities[i] = beta(fork(key, i), 1.0 + on[i], 1.0 + off[i])
    return densities


@serial
def volumes(entries: np.ndarray, column_sums: np.ndarray) -> tuple[np.ndarray, float]:
    """Each entry's product of column sums, and the largest that any entry, on or off, can have."""
    products, bound = np.ones(len(entries)), 1.0
    for mode in range(len(column_sums)):
        largest = 0.0
        for column in range(column_sums.shape[1]):
            largest = max(largest, column_sums[mode, column])
        bound *= largest
        for i in range(len(entries)):
            products[i] *= column_sums[mode, entries[i, mode]]
    return products, bound


@threaded
def log_rising(shapes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """log Gamma(shape + count) - log Gamma(shape), elementwise."""
    logs = np.empty(len(counts))
    for i in prange(len(counts)):
        logs[i] = math.lgamma(shapes[i] + counts[i]) - math.lgamma(shapes[i])
    return logs


@threaded
def draw_tables(key: int, counts: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """CRT(count, shape), elementwise and exactly, in about sqrt(shape) * log(count) steps."""
    tables = np.empty(len(counts))
    for i in prange(len(counts)):
        if shapes[i] < _MANY_TABLES:
            tables[i] = crt(fork(key, i), int(counts[i]), shapes[i])
        else:
            tables[i] = _crt_by_blocks(fork(key, i), counts[i], shapes[i])
    return tables


@serial
def _crt_by_blocks(stream: Stream, customers: float, concentration: float) -> float:
    """Customer i, from 0, opens a table with probability c / (c + i), which falls slowly.

    That is the chance that either of two coins lands: one with the probability at the end of the
    customer's block, and one that makes up the difference and so seldom lands. Geometric jumps and
    thinning find those that do, and one binomial tosses the first coin for everyone else.
    """
    tables, start, index = 0.0, 0.0, 0
    while start < customers:
        width = math.ceil(2.0 * (concentration + start) / math.sqrt(concentration))
        end = min(start + width, customers)
        most = min(concentration * (end - start) / ((concentration + start) * end), 1.0)
        rare, customer = 0.0, start - 1.0
        while True:
            customer += 1.0 + np.floor(math.log(uniform(stream, index)) / math.log1p(-most))
            index += 2
            if not customer < end:
                break
            chance = concentration * (end - customer) / ((concentration + customer) * end)
            rare += uniform(stream, index - 1) * most < chance
        common = concentration / (concentration + end)
        tables += rare + binomial(fork(stream, index), end - start - rare, common)
        start, index = end, index + 1
    return tables
