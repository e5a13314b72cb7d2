"""Inference on new documents, by sampling with the global variables held."""

from dataclasses import replace
from hashlib import blake2b
from itertools import pairwise

import torch
from torch import Tensor

from convpgds.inference.local import LocalSampler
from convpgds.inference.themes import ThemeRates, estimate_thetas
from convpgds.kernels.batch import Batch
from convpgds.kernels.interface import Kernels
from convpgds.kernels.records import Inferred
from convpgds.model.state import Globals


class HeldSampler:
    """Averages `kept` collapsed sweeps after `burn_in`. Build a new one when the model changes."""

    def __init__(
        self,
        kernels: Kernels,
        model: Globals,
        burn_in: int,
        kept: int,
        background_rate: float = 1.0,
    ) -> None:
        self.local = LocalSampler(kernels, model, background_rate=background_rate)
        self.column_mass = model.filters.sum(0)
        self.theme_rates = ThemeRates.of(model) if model.settings.themes else None
        self.sweeps = burn_in, kept

    def infer(self, batch: Batch, hidden: Tensor | None = None) -> Inferred:
        """`hidden` [E] marks tokens whose word must not be seen. They are scored, in the result."""
        if hidden is None:
            hidden = torch.zeros_like(batch.words, dtype=torch.bool)
        batch = replace(batch, keys=content_keys(batch, batch.words.masked_fill(hidden, -1)))
        local, model, thetas = self.local, self.local.model, None
        if self.theme_rates is not None:
            thetas = estimate_thetas(model, batch, hidden, self.theme_rates)
        state = local.start_at(batch, thetas)
        rates = local.rates(batch, state.scales)
        held = model.filters, self.column_mass, local.sweep_dynamics(state, rates)
        return local.kernels.infer(batch, *held, state.latents, rates, hidden, *self.sweeps, 0)


def content_keys(batch: Batch, words: Tensor) -> Tensor:
    """[J] keys that depend on each document's `words` alone, not on its row or its neighbours."""
    bounds, values = batch.entry_offsets[batch.document_offsets].tolist(), words.cpu().numpy()
    digests = (
        blake2b(values[start:stop].tobytes(), digest_size=7) for start, stop in pairwise(bounds)
    )
    return batch.keys.new_tensor([int(digest.hexdigest(), 16) for digest in digests])
