"""A loss without labels: the w of half a document should predict the words of its other half.

The bound rewards w for explaining the words beside it, and so for grammar. What two halves share
is what the document is about.
"""

from dataclasses import replace

import torch
from torch import Tensor, nn

from convpgds.kernels.batch import Batch, group_sums


def halves(batch: Batch) -> Batch:
    """2J documents: each one's earlier sentences, and then its later ones.

    They have no evidence, which would tell each half of the other.
    """
    offsets = batch.document_offsets
    cuts = torch.stack([offsets[:-1], (offsets[:-1] + offsets[1:]) // 2], 1).flatten()
    keys = torch.stack([batch.keys, batch.keys], 1).flatten()
    offsets = torch.cat([cuts, offsets[-1:]])
    return replace(batch, document_offsets=offsets, keys=keys, evidence=None)


class OtherHalf(nn.Module):
    """A linear map from what the probe reads of one half to the other's mean word vector."""

    def __init__(self, n_filters: int, vector_size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(n_filters, vector_size))

    def forward(self, halved: Batch, weights: Tensor, vectors: Tensor) -> Tensor:
        """[] the share of variance left unexplained, from mean w [N, K] and `vectors` [N, size].

        A document of one sentence has no halves, and plays no part. Nor, then, does padding.
        """
        whole = (halved.document_offsets.diff()[::2] > 0)[:, None, None]
        owners = halved.document_of_sentence[halved.sentence_of_position]
        pooled = group_sums(weights, owners, halved.n_documents) + 1e-12
        lengths = halved.position_offsets[halved.document_offsets].diff().clamp_min(1)
        means = group_sums(vectors, owners, halved.n_documents) / lengths[:, None]
        inputs = _standardised((pooled / pooled.sum(1, keepdim=True)).sqrt(), whole)
        targets = _standardised(means, whole).flip(1)
        return (inputs @ self.weight - targets).square().sum() / (2 * whole.sum().clamp_min(1))


def _standardised(values: Tensor, whole: Tensor) -> Tensor:
    """[J, 2, n] from [2J, n]: centred, of mean square length 1, and 0 unless `whole` [J, 1, 1]."""
    values, n_rows = values.unflatten(0, (-1, 2)) * whole, 2 * whole.sum().clamp_min(1)
    centred = (values - values.sum((0, 1)) / n_rows) * whole
    return centred * (centred.square().sum() / n_rows + 1e-8).rsqrt()
