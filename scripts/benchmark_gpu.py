"""What is particular to a GPU: the masked Adam step, the themes' kernels and the CUDA graph."""

import argparse
from collections.abc import Iterator
from functools import partial

import torch
from bench.setting import Setting, milliseconds
from common import print_table

from convpgds.training.optimizer import RowSparseAdam


def masked_adam(setting: Setting) -> Iterator[tuple[str, float]]:
    table = setting.learner.model.encoder.word_table.weight.detach().clone()
    gradient = torch.zeros_like(table).index_fill_(0, setting.step_at(0).random.batch.words, 0.01)

    def step(optimizer: torch.optim.Optimizer) -> None:
        table.grad = gradient
        optimizer.step()

    for name, masked in (("Masked Adam step of the word table", True), ("Fused Adam on it", False)):
        optimizer = RowSparseAdam([{"params": [table], "by_rows": masked}], fused=True)
        yield name, milliseconds(partial(step, optimizer))


def rows(setting: Setting, n_steps: int, themes: int) -> Iterator[tuple[str, float]]:
    """The graph comes last, so that its failure would cost no other figure."""

    def step(*overrides: str) -> float:
        """From the start, so all see the same batches. Most captures fall in the untimed steps."""
        learner = setting.new_learner(*overrides)
        return setting.time_steps(learner, n_steps, skipped=n_steps // 2)[0]

    # Left open, the filters and the method would follow from the themes.
    themed = f"model.themes={themes}", f"model.filters={setting.learner.plan.model.filters}"
    hybrid, graph = "inference=hybrid", "cuda_graph=true"
    yield "Hybrid step", step()
    yield f"Hybrid step, {themes} themes", step(*themed, hybrid)
    yield f"SG-MCMC step, {themes} themes", step(*themed, "inference=sgmcmc")
    yield from masked_adam(setting)
    yield f"Hybrid step, `{graph}`", step(graph)
    yield f"Hybrid step, {themes} themes, `{graph}`", step(*themed, hybrid, graph)


def run(setting: Setting, n_steps: int = 200, themes: int = 20) -> None:
    lines = ([name, f"{time:.2f}"] for name, time in rows(setting, n_steps, themes))
    print_table(("25 documents, K = 200", "ms"), lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--imdb", metavar="PATH", help="otherwise, generated text of IMDB's shape")
    run(Setting(parser.parse_args().imdb, "cuda", quick=True))
