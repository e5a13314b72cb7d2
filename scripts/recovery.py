"""Does training find planted phrases, and their planted order, in `data=synthetic`?"""

import argparse
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from common import METHODS, print_table, run_quietly
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn import functional

from convpgds.model.planted import WORDS, planted_globals

# Four spare filters: with exactly eight, two phrases often end up sharing one.
SETTINGS = (
    "data=synthetic",
    "data.documents=1000",
    "loss=unsupervised",
    "model.filters=12",
    "inference.step_size=1",
    "trainer.max_steps=300",
    "trainer.val_check_interval=300",
    "evaluation.baseline=false",
)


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


def recover(model: str, method: str, seed: int) -> Recovery:
    predictor, _, _ = run_quietly(
        *SETTINGS, f"model={model}", f"inference={method}", f"seed={seed}"
    )
    state, words = predictor.model.globals.cpu(), predictor.codebook.words
    return score(state.filters[[words.index(word) for word in WORDS]], state.transitions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)

    def row(model: str, method: str) -> list[str]:
        runs = np.array([recover(model, method, seed) for seed in seeds])
        return [model, method, *(", ".join(f"{x:.2f}" for x in column) for column in runs.T)]

    header = "Model", "Method", "Matched cosine", "Transition correlation", "If transposed"
    print_table(header, (row(*pair) for pair in product(("conv_pgds", "bi_conv_pgds"), METHODS)))


if __name__ == "__main__":
    main()
