"""Documents laid flat: one row a token, with offsets in place of padding."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal, Self

import torch
from torch import Tensor

Axis = Literal["documents", "sentences", "entries"]


@dataclass(frozen=True)
class Batch:
    """J documents of T sentences, N positions and E entries. Tensors are int64 unless marked.

    A position is where a filter can be centred, and an entry is one word in one column. Text has
    one entry at each position, so E = N. Data simulated from the model may have none or several,
    also in the padding around a sentence. A document may have no sentence; a sentence has at
    least one position.
    """

    words: Tensor  # [E]
    columns: Tensor  # [E] counted from the sentence's first position; ascending in a sentence
    entry_offsets: Tensor  # [T + 1] each sentence's entries
    position_offsets: Tensor  # [T + 1] each sentence's positions
    document_offsets: Tensor  # [J + 1] each document's sentences
    keys: Tensor  # [J] picks each document's random stream
    n_positions: int
    evidence: Tensor | None = None  # [J, M] float32 pseudo-counts, for `Globals.theta_prior`

    @classmethod
    def of_text(
        cls, words: Tensor, sentence_offsets: Tensor, document_offsets: Tensor, keys: Tensor
    ) -> Self:
        """One entry a position. Offsets start at 0."""
        starts = sentence_offsets[owners(sentence_offsets, len(words))]
        columns = torch.arange(len(words), device=words.device) - starts
        return cls(
            words, columns, sentence_offsets, sentence_offsets, document_offsets, keys, len(words)
        )

    @property
    def n_documents(self) -> int:
        return self.keys.shape[0]

    @property
    def n_sentences(self) -> int:
        return self.position_offsets.shape[0] - 1

    @cached_property
    def lengths(self) -> Tensor:
        """[T] positions in each sentence."""
        return self.position_offsets.diff()

    @cached_property
    def sentence_of_entry(self) -> Tensor:
        return owners(self.entry_offsets, len(self.words))

    @cached_property
    def sentence_of_position(self) -> Tensor:
        return owners(self.position_offsets, self.n_positions)

    @cached_property
    def document_of_sentence(self) -> Tensor:
        return owners(self.document_offsets, self.n_sentences)

    @cached_property
    def chain_starts(self) -> Tensor:
        """bool [2, T] whether each sentence is its document's first, and whether its last."""
        outside = self.document_offsets.new_full((1,), -1)
        changes = self.document_of_sentence.diff(prepend=outside, append=outside) != 0
        return torch.stack([changes[:-1], changes[1:]])

    @cached_property
    def document_sizes(self) -> Tensor:
        """[J] sentences in each document, kept on the host wherever the batch goes."""
        return self.document_offsets.diff().cpu()

    # `padding.PaddedBatch` overrides these three.

    @property
    def n_counted(self) -> int | Tensor:
        """The entries that are not padding."""
        return len(self.words)

    def masked(self, values: Tensor, axis: Axis, dim: int = 0, fill: int = 0) -> Tensor:
        """`values`, whose `dim` runs over `axis`, with `fill` for any padding."""
        return values

    def uniforms(self) -> Tensor:
        """[E] draws from torch's generator, for dropping words."""
        return torch.rand_like(self.words, dtype=torch.float)

    def to(self, device: torch.device | str) -> Self:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        tensors = {name: value for name, value in values.items() if isinstance(value, Tensor)}
        whole = {name: each for name, each in tensors.items() if not each.is_floating_point()}
        joined = send(torch.cat(list(whole.values())), device)  # one transfer for them all
        parts = joined.split([tensor.shape[0] for tensor in whole.values()])
        sent: dict[str, Any] = dict(zip(whole, parts, strict=True))
        sent |= {name: send(each, device) for name, each in tensors.items() if name not in whole}
        moved = replace(self, **sent)
        vars(moved)["document_sizes"] = self.document_sizes
        return moved

    def repeat_entries(self, times: Tensor) -> Self:
        """The batch with entry e listed `times[e]` times."""
        entries = torch.repeat_interleave(times)
        return replace(
            self,
            words=self.words[entries],
            columns=self.columns[entries],
            entry_offsets=offsets_of(times)[self.entry_offsets],
        )


def send(tensor: Tensor, device: torch.device | str) -> Tensor:
    """`tensor.to(device)`, through pinned memory where that spares the host a wait for the GPU."""
    if tensor.is_cpu and torch.device(device).type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def offsets_of(sizes: Tensor) -> Tensor:
    """[n + 1] boundaries of n consecutive groups."""
    return torch.cat([sizes.new_zeros(1), sizes.cumsum(0)])


def owners(offsets: Tensor, n_items: int) -> Tensor:
    """[n_items] the group that holds each item. Giving the size spares a GPU a round trip."""
    return torch.repeat_interleave(offsets.diff(), output_size=n_items)


def group_sums(values: Tensor, groups: Tensor, n_groups: int, dim: int = 0) -> Tensor:
    """Sum `values` along `dim` within each group."""
    shape = list(values.shape)
    shape[dim] = n_groups
    return values.new_zeros(shape).index_add_(dim, groups, values)
