"""Whole commands on ever more generated documents, from a raw CSV file."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from common import print_table

from bench.generated import N_SUBJECTS, generated_documents, short_documents
from bench.processes import COST_HEADER, Cost, run_python, scratch_folder
from bench.setting import Setting
from convpgds.text import Document

YELP_SENTENCES = 9


def run_training(setting: Setting) -> None:
    def row(n_documents: int) -> list[str]:
        command = ["train", "data=file", "data.batch_size=25", "trainer.max_steps=100"]
        command += ["evaluation.baseline=false", "data.test_documents=500"]
        cost, metrics = _run(setting, generated_documents(n_documents, YELP_SENTENCES), *command)
        return [f"{n_documents:,}", f"{metrics['train/tokens_per_second']:,.0f}", *cost.cells()]

    header = "Documents", "Tokens a second in training", *COST_HEADER
    print_table(header, map(row, (25_000, 1_100_000)))


def run_exploring(setting: Setting) -> None:
    def explore(n_documents: int) -> tuple[Cost, dict[str, float]]:
        return _run(setting, short_documents(n_documents), "explore", f"model.themes={N_SUBJECTS}")

    def rows() -> Iterator[list[str]]:
        explore(300)  # compiles the kernels
        before = None
        for size in (1_000, 10_000) if setting.quick else (10_000, 100_000, 1_000_000):
            cost, metrics = explore(size)
            growth = f"{cost.seconds / before.seconds:.1f}" if before else ""
            yield [f"{size:,}", *cost.cells(), growth, f"{metrics['themes/nmi']:.3f}"]
            before = cost

    print_table(("Documents", *COST_HEADER, "Times the row above", "NMI"), rows())


def write_csv(path: Path, documents: Iterable[Document]) -> None:
    with path.open("w") as file:
        file.write("text,label\n")
        file.writelines(f"{document.text},{document.labels[0]}\n" for document in documents)


def _run(
    setting: Setting, documents: Iterable[Document], *command: str
) -> tuple[Cost, dict[str, float]]:
    with scratch_folder() as folder:
        write_csv(folder / "documents.csv", documents)
        places = "data.path=documents.csv", "out=run", f"trainer.accelerator={setting.device}"
        quiet = "trainer.enable_progress_bar=false"
        cost = run_python(folder, "-m", "convpgds", *command, *places, quiet)
        return cost, json.loads((folder / "run/metrics.json").read_text())
