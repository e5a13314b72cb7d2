"""Gibbs sampling on new documents, with what the old ones taught as the filters' prior."""

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from convpgds.fitted.predictor import Predictor
from convpgds.inference.gibbs import Chunk, iterate
from convpgds.inference.local import LocalSampler
from convpgds.inference.settings import InferenceSettings
from convpgds.kernels.keys import derive
from convpgds.kernels.records import SIMPLEX_FLOOR
from convpgds.model.state import Globals
from convpgds.text import Corpus
from convpgds.text.batches import in_blocks

STEPS, BURN_IN = 8, 3
STAGE_TOKENS = 2_000_000  # more text is learned in stages, which bounds memory


def old_counts(predictor: Predictor) -> Tensor:
    """[V, F, K] the counts under which the model's filters would be their posterior's mean."""
    model = predictor.model.globals
    tokens = model.filters.new_tensor(predictor.usage.weights) * float(predictor.word_counts.sum())
    prior = model.filter_prior().expand_as(model.filter_matrix)
    counts = model.filter_matrix * (tokens + prior.sum(0)) - prior
    return counts.clamp_min_(0).view_as(model.filters)


def start_filters(model: Globals, counts: Tensor, new: Tensor, key: int) -> None:
    """Start from the old `counts` [V, F, K], and the last themes at their words `new` [V, n]."""
    tokens = counts.sum((0, 1))
    if new.shape[1]:
        owners = model.theme_of_filter - (model.settings.leaves - new.shape[1])
        fresh = owners >= 0
        words = (new * ~model.background_words[:, None])[:, owners[fresh]]
        words = words * new.shape[1] / len(words.T) / model.settings.width
        noise = torch.empty(*counts.shape[:2], len(words.T))
        noise = noise.exponential_(generator=torch.Generator().manual_seed(key)).to(words)
        counts = counts.clone()
        counts[:, :, fresh] = words[:, None] * noise
        usual = model.factor_weights.sum(1, keepdim=True) / tokens.sum()
        model.factor_weights[:, fresh] = usual * (counts[:, :, fresh].sum((0, 1)) + 1)
        together = (owners[:, None] == owners[fresh]).float()
        model.transitions[:, :, fresh] = together / together.sum(0)
        model.transitions.clamp_min_(SIMPLEX_FLOOR)
        model.reset_usual_shares()
    matrix = model.filter_matrix.copy_(counts.flatten(0, 1)).add_(model.filter_prior())
    matrix.div_(matrix.sum(0)).clamp_min_(SIMPLEX_FLOOR)


def learn(predictor: Predictor, counts: Tensor, corpus: Corpus, key: int, progress: bool) -> Tensor:
    """Move the predictor's globals, in place. Returns the new text's tokens in each filter [K]."""
    model, rows = predictor.model.globals, np.random.default_rng(key).permutation(corpus.train)
    n_stages = min(corpus.token_counts[rows].sum() // STAGE_TOKENS + 1, len(rows))
    rate = predictor.plan.inference.background_rate
    gibbs = InferenceSettings(method="gibbs", sweeps=2, mean_filters=True, background_rate=rate)
    before = tokens = counts.sum((0, 1))
    model.add_to_filter_prior(counts)
    with tqdm(total=n_stages * STEPS, disable=None if progress else True, leave=False) as bar:
        for stage, own in enumerate(np.array_split(rows, n_stages)):
            blocks = in_blocks(corpus, np.sort(own), predictor.n_filters)
            batches = [predictor.reader.batch(corpus, block) for block in blocks]
            sampler, chunks, cells = LocalSampler(predictor.kernels, model), list[Chunk](), []
            old = model.factor_weights.clone(), model.transitions.clone()
            for step in range(STEPS):
                drawn = iterate(sampler, gibbs, batches, chunks, derive(key, stage, step)).cells
                cells.append(drawn)
                _blend(model, *old, tokens, (drawn % len(tokens)).bincount(minlength=len(tokens)))
                bar.update()
            kept = torch.cat(cells[BURN_IN:]).bincount(minlength=counts.numel()).view_as(counts)
            model.add_to_filter_prior(added := kept / (STEPS - BURN_IN))
            matrix = model.filter_matrix.copy_(model.filter_prior())
            matrix.div_(matrix.sum(0)).clamp_min_(SIMPLEX_FLOOR)
            tokens = tokens + added.sum((0, 1))
    model.forget_prior_counts()
    return tokens - before


def _blend(model: Globals, v: Tensor, transitions: Tensor, old: Tensor, new: Tensor) -> None:
    """v and Pi were drawn from the new text alone, so weigh them with the old by tokens [K]."""
    old_share = old.sum() / (old.sum() + new.sum())
    model.factor_weights.lerp_(v * (old > 0), old_share).clamp_min_(SIMPLEX_FLOOR)
    model.transitions.lerp_(transitions, ((old + 1) / (old + new + 1)).expand_as(transitions))
