"""Batches of a few fixed sizes, for CUDA graphs.

The padding is ordinary text: documents of one sentence of unknown words, and then empty ones. So
kernels need not know of it. It passes no count along a chain, and it is spread over many blocks.
`Batch.masked` keeps it out of every sum over the batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import count
from typing import Any, NamedTuple, get_args

import torch
from torch import Tensor
from torch.utils._pytree import register_pytree_node

from convpgds.kernels.batch import Axis, Batch

GROWTH = 1.25
"""Each size over the one before. Less would waste less work, but need more graphs."""


@dataclass(frozen=True, kw_only=True)
class PaddedBatch(Batch):
    real: Tensor  # [3] how much of each `Axis` comes before the padding
    noise: Tensor | None = None  # [E] float32, drawn beforehand as a graph cannot seed a generator

    @property
    def n_counted(self) -> Tensor:
        return self.real[-1]

    def masked(self, values: Tensor, axis: Axis, dim: int = 0, fill: int = 0) -> Tensor:
        places = torch.arange(values.shape[dim], device=values.device)
        padding = places >= self.real[get_args(Axis).index(axis)]
        return values.masked_fill(padding.view(-1, *[1] * (values.ndim - dim - 1)), fill)

    def uniforms(self) -> Tensor:
        assert self.noise is not None
        return self.noise


def _fields_of(batch: Batch) -> dict[str, Any]:
    return {field.name: getattr(batch, field.name) for field in fields(batch)}


register_pytree_node(
    PaddedBatch,
    lambda batch: (list(_fields_of(batch).values()), tuple(_fields_of(batch))),
    lambda values, names: PaddedBatch(**dict(zip(names, values, strict=True))),
)


class Size(NamedTuple):
    sentences: int
    positions: int


def shared_sizes(batches: Sequence[Batch], sentences: float, positions: float) -> list[Size]:
    """A size for each batch, given an average document's `sentences` and `positions`.

    All are one power of `GROWTH` times their average, or each pair of sizes would need a graph.
    """

    def size_of(batch: Batch, level: int) -> Size | None:
        scale = batch.n_documents * GROWTH**level
        # A sentence has one position, and others beyond it. Both kinds need room.
        firsts, others = round(scale * sentences), round(scale * max(positions - sentences, 1))
        if batch.n_sentences > firsts or batch.n_positions - batch.n_sentences > others:
            return None
        firsts += batch.n_documents  # spare, so that no sentence of the padding is very long
        return Size(firsts, firsts + others)

    levels = ([size_of(batch, level) for batch in batches] for level in count())
    return list(filter(None, next(filter(all, levels))))


def pad(batch: Batch, size: Size) -> PaddedBatch:
    """Text on the host, filled up to `size`. It gains `size.sentences` documents."""
    real = batch.n_documents, batch.n_sentences, batch.n_positions
    sentences, positions = size.sentences - real[1], size.positions - real[2]
    ordinals = torch.arange(1, size.sentences + 1)
    text = Batch.of_text(
        pad_rows(batch.words, size.positions),
        torch.cat([batch.entry_offsets, real[2] + ordinals[:sentences] * positions // sentences]),
        torch.cat([batch.document_offsets, real[1] + ordinals.clamp_max(sentences)]),
        pad_rows(batch.keys, real[0] + size.sentences),
    )
    if batch.evidence is not None:
        text = replace(text, evidence=pad_rows(batch.evidence, text.n_documents))
    return PaddedBatch(**_fields_of(text), real=torch.tensor(real))


def pad_rows(values: Tensor, n_rows: int) -> Tensor:
    return torch.cat([values, values.new_zeros(n_rows - len(values), *values.shape[1:])])
