"""Adversarial training (Miyato, Dai and Goodfellow 2017): moving word vectors the worst way."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from convpgds.errors import UserError
from convpgds.kernels.batch import Batch, group_sums


@contextmanager
def recording(table: nn.Embedding | None) -> Iterator[list[Tensor]]:
    """Collect the vectors that are looked up in `table`."""
    looked_up: list[Tensor] = []
    if table is None:
        yield looked_up
        return
    with table.register_forward_hook(lambda _, __, vectors: looked_up.append(vectors)):
        yield looked_up


@contextmanager
def replacing(table: nn.Embedding, vectors: Tensor) -> Iterator[None]:
    """Answer any lookup in `table` with `vectors`."""
    with table.register_forward_hook(lambda *_: vectors):
        yield


def hardest_vectors(batch: Batch, looked_up: list[Tensor], loss: Tensor, radius: float) -> Tensor:
    """[N, size] the batch's word vectors, moved along the gradient of `loss`.

    A document moves by `radius` typical vector lengths in all, so longer vectors are no escape.
    """
    if [(each.shape[:-1], each.requires_grad) for each in looked_up] != [(batch.words.shape, True)]:
        raise UserError(
            "loss.adversarial needs an encoder that calls a trainable `embedding` once, with one "
            "word for each token. Set loss.adversarial=0."
        )
    (vectors,) = looked_up
    (gradient,) = torch.autograd.grad(loss, vectors, retain_graph=True)
    documents = batch.document_of_sentence[batch.sentence_of_entry]
    # In float64, as the squared gradient of a confident document underflows float32.
    norms = group_sums(gradient.double().square().sum(1), documents, batch.n_documents).sqrt()
    squares = batch.masked(vectors.detach().square().sum(1), "entries")
    length = (squares.sum() / batch.n_counted).sqrt()
    steps = (radius * length / norms.clamp_min(1e-30)).float()
    return vectors + gradient * steps[documents, None]
