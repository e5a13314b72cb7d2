"""Small, awkward inputs, and one call of each kernel on them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import torch

from convpgds.kernels.batch import Batch, offsets_of
from convpgds.kernels.cpu import backend as cpu
from convpgds.kernels.records import Dynamics, Locals, Themes, left_padding

WORDS = 11


@dataclass(frozen=True)
class Shape:
    chains: int
    width: int
    filters: int
    documents: tuple = ((3, 1, 5), (), (4,), (2, 6, 1, 3), ())  # positions in each sentence
    themes: int = 0
    carry: float = 1.0

    def __str__(self):
        return f"{self.chains}chains-F{self.width}-K{self.filters}-M{self.themes}"


class Case(NamedTuple):
    batch: Batch
    filters: torch.Tensor
    dynamics: Dynamics
    weights: torch.Tensor
    state: Locals
    scales: torch.Tensor
    rates: torch.Tensor
    hidden: torch.Tensor

    @property
    def width(self):
        return self.filters.shape[1]


def make_batch(shape):
    """Columns hold 0 to 2 entries, in the padding too, and the second sentence holds none."""
    lengths = torch.tensor([n for document in shape.documents for n in document], dtype=torch.int64)
    columns = [
        torch.repeat_interleave(torch.randint(3, (int(n) + shape.width - 1,)) * (t != 1))
        for t, n in enumerate(lengths)
    ]
    sizes = torch.tensor([len(each) for each in columns], dtype=torch.int64)
    return Batch(
        torch.randint(WORDS, (int(sizes.sum()),)),
        torch.cat([lengths[:0], *columns]) - left_padding(shape.width),
        offsets_of(sizes),
        offsets_of(lengths),
        offsets_of(torch.tensor([len(each) for each in shape.documents], dtype=torch.int64)),
        torch.randint(2**62, (len(shape.documents),)),
        int(lengths.sum()),
    )


def make_case(shape, seed=0):
    torch.manual_seed(seed)
    batch, layers, n = make_batch(shape), max(shape.chains, 1), shape.filters
    # Few filters have much weight on a word, so that rounding hardly ever flips a draw at any K.
    filters = (torch.rand(WORDS, shape.width, n) ** (2 + n / 10)).clamp_min(1e-12)
    transitions = torch.rand(shape.chains, n, n)
    transitions = transitions.pow_(4).div_(transitions.sum(1, keepdim=True))
    dynamics = Dynamics(transitions, (torch.rand(layers, n) + 0.1) * (2 / n), 1.5)
    if shape.themes:
        thetas, theta_rates = torch.rand(2, batch.n_documents, shape.themes) + 0.2
        theta_rates[::2, -1] = torch.inf
        of_filter, common = torch.randint(-1, shape.themes, (n,)).sort()[0], torch.arange(WORDS) < 3
        of_filter[0] = -1
        filters[:3].clamp_min_(1e-6)  # far above the floor, which only the CPU leaves out
        filters[:3, :, of_filter >= 0] = 1e-15
        shapes = 0.4 + 3 * (thetas - 0.2) ** 4  # as with evidence
        themes = Themes(of_filter, thetas, common, shapes, theta_rates, 0.5)
        dynamics = dynamics._replace(carry=shape.carry, themes=themes)
    weights = torch.rand(layers, batch.n_positions, n) ** 4
    scales = torch.rand(batch.n_sentences) + 0.5
    assignments = cpu.allocate(batch, filters, weights, 1)
    rates = cpu.posterior_rates(batch, dynamics, scales)
    nothing_back = torch.zeros(layers, batch.n_sentences, n, dtype=torch.int32)
    state = Locals(assignments, cpu.draw_sums(batch, dynamics, assignments, nothing_back, rates, 2))
    hidden = torch.rand(len(batch.words)) < 0.3
    return Case(batch, filters, dynamics, weights, state, scales, rates, hidden)


def moved(value, device):
    """A copy of a tensor, a batch or a tuple of them, on `device`."""
    if isinstance(value, torch.Tensor):
        return value.detach().to(device, copy=True)
    if isinstance(value, tuple):
        items = [moved(item, device) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    return value.to(device) if isinstance(value, Batch) else value


def documents_of(batch):
    """Each document's sentences and entries, as slices."""
    for first, stop in pairwise(batch.document_offsets.tolist()):
        yield slice(first, stop), slice(*batch.entry_offsets[[first, stop]].tolist())


def token_rates(kernels, case):
    return kernels.token_rates(case.batch, case.filters, case.weights)


def allocate(kernels, case):
    return kernels.allocate(case.batch, case.filters, case.weights, 3)


def posterior_with_gradients(kernels, case):
    inputs = [(3 * wave(case.weights * 50) - 1).requires_grad_() for wave in (torch.sin, torch.cos)]
    draw = kernels.draw_posterior(case.batch, case.filters, *inputs, 4)
    ramps = [torch.linspace(-1, 2, x.numel(), device=x.device).view_as(x) for x in draw[1:]]
    return *draw, *torch.autograd.grad(draw[1:], inputs, ramps)


def document_gammas(kernels, case):
    shapes = case.filters[0] * 3 + 0.05
    return kernels.document_gammas(case.batch, shapes[:1].repeat(case.batch.n_documents, 1), 3)


def posterior_rates(kernels, case):
    return kernels.posterior_rates(case.batch, case.dynamics, case.scales)


def draw_tables(kernels, case):
    return kernels.draw_tables(case.batch, case.dynamics, case.state, case.width, 5)


def draw_sums(kernels, case):
    back = draw_tables(kernels, case).handed_back
    return kernels.draw_sums(case.batch, case.dynamics, case.state.assignments, back, case.rates, 6)


def draw_weights(kernels, case):
    return kernels.draw_weights(case.batch, case.dynamics, case.state, case.width, 7)


def sweep(kernels, case, sweeps=2):
    kernels.sweep(case.batch, case.filters, case.dynamics, case.state, case.rates, sweeps, 8)
    return case.state


def sweep_to_tables(kernels, case):
    batch, filters, dynamics, _, state, _, rates, _ = case
    return *kernels.sweep_to_tables(batch, filters, dynamics, state, rates, 2, 8), state.assignments


def infer(kernels, case):
    """From a state in which nothing is assigned yet."""
    batch, filters, dynamics, _, state, _, rates, hidden = case
    state.assignments.fill_(-1)
    return kernels.infer(batch, filters, filters.sum(0), dynamics, state, rates, hidden, 1, 2, 9)


CALLS = (
    token_rates,
    allocate,
    posterior_with_gradients,
    document_gammas,
    posterior_rates,
    draw_tables,
    draw_sums,
    draw_weights,
    sweep,
    sweep_to_tables,
    infer,
)
