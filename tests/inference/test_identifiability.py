"""What text can tell about each of the two transition matrices. `pytest -s` prints the figures.

Going forward, phrase k leads to k + 1; going backward, to k + 2. The mirror image of that model
gives each chain the other's matrix transposed, so the same phrases are neighbours in the text.
"""

import numpy as np
import pytest
import torch

from convpgds.inference import gibbs
from convpgds.inference.held import HeldSampler
from convpgds.inference.local import LocalSampler
from convpgds.inference.settings import InferenceSettings
from convpgds.kernels.keys import derive
from convpgds.model import simulate
from convpgds.model.planted import planted_globals
from convpgds.model.settings import ModelSettings
from convpgds.model.state import Globals
from tests.worlds import CPU

pytestmark = pytest.mark.slow

FILTERS = 8
PLANTED = torch.stack([0.9 * torch.eye(FILTERS).roll(n, 0) + 0.1 / FILTERS for n in (1, 2)])
MIRROR = PLANTED.flip(0).mT
UNIFORM = torch.full_like(PLANTED, 1 / FILTERS)


def model_with(transitions):
    filters = planted_globals().filters
    model = Globals(ModelSettings(2, FILTERS, 3, 1.0, 0.05, 5.0, 0.1), len(filters))
    model.filters.copy_(filters)
    model.transitions.copy_(transitions)
    return model


def planted_text(n_documents, seed):
    model, rng = model_with(PLANTED), np.random.default_rng(seed)
    lengths = rng.integers(4, 11, (n_documents, 6)).tolist()
    return simulate.draw_text(
        model.filters, simulate.draw_weights(model, lengths, rng), lengths, rng
    )


def fit(start, seed, iterations=150):
    """The transitions' mean over the last third of a Gibbs run, with D held at the truth."""
    model, batches, chunks, draws = model_with(start), [planted_text(200, seed)], [], []
    settings, filters = InferenceSettings("gibbs", "poisson", False, 2), model.filters.clone()
    for step in range(iterations):
        gibbs.iterate(LocalSampler(CPU, model), settings, batches, chunks, derive(seed, step))
        model.filters.copy_(filters)
        draws.append(model.transitions.clone())
    return torch.stack(draws[-iterations // 3 :]).mean(0)


def correlations(name, fitted):
    """Of off-diagonal entries: with the planted pair, with its mirror image, and of the sum."""
    off = ~torch.eye(FILTERS, dtype=torch.bool)
    pairs = [(fitted, PLANTED), (fitted, MIRROR), [x[0] + x[1].T for x in (fitted, PLANTED)]]
    scores = [np.corrcoef(*(x[..., off].flatten() for x in pair))[0, 1] for pair in pairs]
    print("\n{}: planted {:.2f}, mirror {:.2f}, sum {:.2f}".format(name, *scores), end="")
    return scores


def test_the_planted_matrices_and_their_mirror_image_both_hold_a_sampler():
    assert correlations("from the truth", fit(PLANTED, 0, iterations=300))[0] > 0.9
    assert correlations("from the mirror", fit(MIRROR, 0, iterations=300))[1] > 0.9


def test_the_usual_start_always_finds_the_sum_and_often_the_pair():
    start = Globals(model_with(PLANTED).settings, 1).transitions
    scores = np.array([correlations(f"seed {seed}", fit(start, seed)) for seed in range(8)])
    planted, _, total = scores.T
    assert np.median(total) > 0.9
    assert total.min() > 0.6
    assert (planted > 0.8).sum() >= 3


def test_hidden_words_favour_the_truth_over_its_mirror_image():
    batch = planted_text(1500, seed=100)
    hidden = torch.from_numpy(np.random.default_rng(0).random(batch.n_positions) < 0.3)
    documents = batch.document_of_sentence[batch.sentence_of_entry][hidden]

    def scores(transitions):
        inferred = HeldSampler(CPU, model_with(transitions), 15, 15).infer(batch, hidden)
        return np.bincount(documents, inferred.probabilities[hidden].log())

    truth, losses = scores(PLANTED), {}
    for name, transitions in {"mirror": MIRROR, "uniform": UNIFORM}.items():
        gaps = (truth - scores(transitions)) * len(truth) / len(documents)
        losses[name] = gaps.mean(), gaps.std() / np.sqrt(len(gaps))
        print("\n{} loses {:.4f} +- {:.4f} nats a hidden word".format(name, *losses[name]), end="")
    assert 4 * losses["mirror"][1] < losses["mirror"][0] < losses["uniform"][0] / 2
