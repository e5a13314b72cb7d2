"""The chains, walked one sentence at a time in all documents at once."""

from collections.abc import Iterator

import torch
from torch import Generator, Tensor

from convpgds.kernels.batch import Batch, group_sums
from convpgds.kernels.records import COLUMN, NEGLIGIBLE, Dynamics, Locals, Tables, left_padding
from convpgds.kernels.reference import draws
from convpgds.kernels.reference.draws import generator_for


class Chains:
    """A batch's counts and sums, with the moves that pass along a chain.

    Methods take `t` [n], at most one sentence from each document.
    """

    def __init__(self, batch: Batch, dynamics: Dynamics, state: Locals, key: int) -> None:
        self.batch, self.dynamics, self.sums = batch, dynamics, state.sums
        self.generator: Generator = generator_for(key, state.sums)
        self.totals = _count(state.assignments, batch.sentence_of_entry, state.sums.shape)
        self.bases = dynamics.bases().expand(-1, batch.n_documents, -1)
        likes = state.sums, dynamics.transitions, self.bases
        self.tables = Tables(*(like.new_zeros(like.shape, dtype=torch.int32) for like in likes))

    def shapes(self, layer: int, t: Tensor) -> Tensor:
        """[n, K] a."""
        dynamics, means = self.dynamics, self.bases[layer, self.batch.document_of_sentence[t]]
        if layer < dynamics.n_chains:
            previous, exists = predecessors(self.batch, layer, t)
            sources = self.sums[layer, previous] / self.batch.lengths[previous, None]
            carried = dynamics.carry * sources @ dynamics.transitions[layer].T
            means = torch.where(exists[:, None], carried + (1 - dynamics.carry) * means, means)
        return (dynamics.concentration * means).clamp_min(NEGLIGIBLE)

    def pass_counts(self, layer: int, t: Tensor, counts: Tensor) -> None:
        """Seat `counts` [C, N, K] in sentences `t`; give each table a source, or the document."""
        batch, (back, pairs, documents_own), carry = self.batch, self.tables, self.dynamics.carry
        shapes, lengths = self.shapes(layer, t), batch.lengths[t]
        row = torch.repeat_interleave(lengths)
        positions = torch.arange(len(row), device=t.device)
        positions += (batch.position_offsets[t] - lengths.cumsum(0) + lengths)[row]
        counts = counts[layer, positions]
        own = draws.seat(counts, shapes[row], torch.zeros_like(counts), self.generator)
        pooled = shapes * lengths[:, None]
        tables = group_sums(own, row, len(t))
        tables += draws.seat(back[layer, t], pooled, self.totals[layer, t], self.generator)

        previous, exists = predecessors(batch, layer, t)
        exists &= layer < self.dynamics.n_chains
        documents = batch.document_of_sentence[t]
        documents_own[layer, documents] += (tables * ~exists[:, None]).int()
        if exists.any():
            cells = torch.repeat_interleave((tables * exists[:, None]).flatten())
            row, k = cells // shapes.shape[1], cells % shapes.shape[1]
            giver, j = previous[row], documents[row]
            carried = carry * self.dynamics.transitions[layer, k] * self.sums[layer, giver]
            fresh = (1 - carry) * self.bases[layer, j, k] * batch.lengths[giver]
            source = draws.categorical(torch.cat([fresh[:, None], carried], 1), self.generator) - 1
            documents_own[layer].index_put_((j, k), ((source < 0) & (fresh > 0)).int(), True)
            found = (source >= 0).int()
            back[layer].index_put_((giver, source), found, accumulate=True)
            pairs[layer].index_put_((k, source), found, accumulate=True)

    def draw_thetas(self) -> None:
        """Given the documents' own tables of every layer, with all sums integrated out."""
        if (themes := self.dynamics.themes) is not None:
            assert themes.shapes is not None
            assert themes.rates is not None
            own, n_groups = self.tables.own.sum(0), themes.thetas.shape[1] + 1
            tables = group_sums(own, themes.of_filter + 1, n_groups, dim=1)[:, 1:]
            themes.thetas.copy_(draws.gamma(themes.shapes + tables, self.generator) / themes.rates)
            self.bases = self.dynamics.bases()

    def pseudo_counts(self, layer: int, t: Tensor) -> Tensor:
        """[n, K] S a + the counts handed back."""
        pooled = self.shapes(layer, t) * self.batch.lengths[t, None]
        return pooled + self.tables.handed_back[layer, t]

    def draw_sum(self, layer: int, t: Tensor, rates: Tensor) -> None:
        shapes = self.pseudo_counts(layer, t) + self.totals[layer, t]
        sums = draws.gamma(shapes, self.generator) / rates[layer, t, None]
        self.sums[layer, t] = sums * (sums >= NEGLIGIBLE)


def walk(batch: Batch, backward: bool) -> Iterator[Tensor]:
    """Each document's first sentence, then each one's second, and so on; or from the last."""
    starts, stops = batch.document_offsets[:-1], batch.document_offsets[1:]
    sizes = stops - starts
    for step in range(int(sizes.max()) if len(sizes) else 0):
        yield (stops - 1 - step if backward else starts + step)[sizes > step]


def predecessors(batch: Batch, layer: int, t: Tensor) -> tuple[Tensor, Tensor]:
    """The sentences before `t` in the layer's chain, and whether each exists."""
    previous = (t + 1 if layer else t - 1).clamp(0, batch.n_sentences - 1)
    documents = batch.document_of_sentence
    return previous, (previous != t) & (documents[previous] == documents[t])


def position_counts(batch: Batch, state: Locals, width: int) -> Tensor:
    """[C, N, K] entries given to each position."""
    assignments, shape = state.assignments, state.sums.shape
    starts = batch.position_offsets[batch.sentence_of_entry]
    positions = starts + batch.columns + left_padding(width) - assignments[:, COLUMN]
    return _count(assignments, positions, (shape[0], batch.n_positions, shape[2]))


def _count(assignments: Tensor, places: Tensor, shape: tuple[int, ...]) -> Tensor:
    layer, _, k = assignments.long().T
    cells = tuple(index[layer >= 0] for index in (layer, places, k))
    counts = torch.zeros(shape, device=places.device)
    return counts.index_put_(cells, counts.new_ones(()), accumulate=True)


def posterior_rates(batch: Batch, dynamics: Dynamics, scales: Tensor) -> Tensor:
    tau0 = dynamics.concentration
    rates = (tau0 + scales).repeat(len(dynamics.factor_weights), 1)
    for layer in range(dynamics.n_chains):
        for t in walk(batch, backward=layer == 0):
            previous, exists = predecessors(batch, layer, t)
            zeta = (rates[layer, t] / tau0).log()
            carried = dynamics.carry * tau0 * zeta * batch.lengths[t] / batch.lengths[previous]
            rates[layer, previous[exists]] += carried[exists]
    return rates


def draw_tables(batch: Batch, dynamics: Dynamics, state: Locals, width: int, key: int) -> Tables:
    chains, counts = Chains(batch, dynamics, state, key), position_counts(batch, state, width)
    for layer in range(len(state.sums)):
        for t in walk(batch, backward=layer == 0):
            chains.pass_counts(layer, t, counts)
    return chains.tables


def draw_sums(
    batch: Batch,
    dynamics: Dynamics,
    assignments: Tensor,
    handed_back: Tensor,
    rates: Tensor,
    key: int,
) -> Tensor:
    sums = rates.new_zeros(handed_back.shape)
    chains = Chains(batch, dynamics, Locals(assignments, sums), key)
    chains.tables.handed_back.copy_(handed_back)
    for layer in range(len(sums)):
        for t in walk(batch, backward=layer == 1):
            chains.draw_sum(layer, t, rates)
    return sums


def draw_weights(batch: Batch, dynamics: Dynamics, state: Locals, width: int, key: int) -> Tensor:
    chains, counts = Chains(batch, dynamics, state, key), position_counts(batch, state, width)
    sentences, owner = torch.arange(batch.n_sentences).to(batch.keys), batch.sentence_of_position
    shapes = torch.stack([chains.shapes(layer, sentences) for layer in range(len(state.sums))])
    logs = draws.draw_log_gamma(shapes[:, owner].double() + counts, chains.generator)
    largest = torch.zeros_like(shapes, dtype=torch.float64)
    largest.scatter_reduce_(1, owner[:, None].expand_as(logs), logs, "amax", include_self=False)
    shares = (logs - largest[:, owner]).clamp_min(-40).exp()
    totals = group_sums(shares, owner, batch.n_sentences, dim=1)
    return ((state.sums / totals)[:, owner] * shares).float()
