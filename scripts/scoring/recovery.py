"""Does training find planted phrases, and their planted order, in `data=synthetic`?"""

from argparse import ArgumentParser, Namespace
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from common import METHODS, MODELS, print_table
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn import functional

from convpgds.model.planted import WORDS, planted_globals
from scoring.runs import (
    add_overrides,
    to_train,
    trained,
)

# Spare filters, and a prior heavy enough for the needless ones to die out.
SETTINGS = (
    "data=synthetic",
    "loss=unsupervised",
    "start=random",
    "model.filters=16",
    "model.filter_prior=0.5",
    "inference.step_size=1",
    "data.validation_share=0.2",
    "data.test_share=0",
    "evaluation.part=validation",
    "evaluation.sweeps=40",
    "evaluation.baseline=false",
)
STARTS = 3


class Recovery(NamedTuple):
    cosine: float  # mean over the planted filters, matched up to order and shift
    correlation: float  # of the transitions' off-diagonal entries
    transposed: float  # the same for the transposed estimate, which must be low


def score(filters: Tensor, transitions: Tensor) -> Recovery:
    """`filters` [V, F, K] are over `WORDS`. Two chains are scored as forward + backward^T."""
    truth = planted_globals()
    planted, found = (functional.pad(each, (0, 0, 1, 1)) for each in (truth.filters, filters))

    def unit(each: Tensor) -> Tensor:
        return functional.normalize(each.flatten(0, 1), dim=0)

    cosines = torch.stack([unit(planted).T @ unit(found.roll(by, 1)) for by in (-1, 0, 1)]).amax(0)
    rows, matches = linear_sum_assignment(cosines, maximize=True)
    order = (transitions[0] + transitions[1:].sum(0).T)[matches][:, matches]
    apart = ~torch.eye(len(matches), dtype=torch.bool)
    correlations = (
        float(np.nan_to_num(np.corrcoef(each[apart], truth.transitions[0][apart])[0, 1]))
        for each in (order, order.T)
    )
    return Recovery(float(cosines[rows, matches].mean()), *correlations)


def recover(model: str, method: str, *overrides: str) -> list[Recovery]:
    """One for each start, with the lowest validation perplexity first: a start can get stuck."""
    corpus, runs = None, []
    steps = 400 if (model, method) == ("bi_conv_pgds", "hybrid") else 250  # it settles last
    length = f"trainer.max_steps={steps}", f"trainer.val_check_interval={steps}"
    for seed in range(STARTS):
        choices = f"model={model}", f"inference={method}", f"seed={seed}"
        request = to_train(*SETTINGS, *length, *choices, *overrides)
        predictor, corpus, metrics = trained(request, corpus)
        state, words = predictor.model.globals.cpu(), predictor.codebook.words
        found = score(state.filters[[words.index(word) for word in WORDS]], state.transitions)
        runs.append((metrics["validation/masked_perplexity"], found))
    return [found for _, found in sorted(runs)]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--models", nargs="+", choices=MODELS[1:], default=MODELS[1:])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    add_overrides(parser)


def run(options: Namespace) -> None:
    def row(model: str, method: str) -> list[str]:
        columns = zip(*recover(model, method, *options.overrides), strict=True)
        cells = ("{:.2f} ({:.2f}, {:.2f})".format(*column) for column in columns)
        return [f"`{model}`", f"`{method}`", *cells]

    header = "Model", "Method", "Matched cosine", "Transition correlation", "If transposed"
    print_table(header, (row(*pair) for pair in product(options.models, options.methods)))
