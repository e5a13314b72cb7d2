"""Whole commands on ever more documents, from a raw file."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from common import print_table

from bench.commands import SCORES, WORDS_ALONE, explore, fit, read_json, warm_up
from bench.generated import N_SUBJECTS, generated_documents
from bench.processes import COST_HEADER, scratch_folder
from bench.setting import Setting
from bench.tables import read_table, recombined, written
from convpgds.text import Document

YELP_SENTENCES = 9


def run_training(setting: Setting) -> None:
    def row(n_documents: int) -> list[str]:
        command = ["train", "data=file", "data.batch_size=25", "trainer.max_steps=100"]
        command += ["evaluation.baseline=false", "data.test_documents=500"]
        with scratch_folder() as folder:
            write_csv(folder / "documents.csv", generated_documents(n_documents, YELP_SENTENCES))
            cost = fit(setting, folder, None, *command, "data.path=documents.csv", WORDS_ALONE)
            metrics = read_json(folder / "run/metrics.json")
        return [f"{n_documents:,}", f"{metrics['train/tokens_per_second']:,.0f}", *cost.cells()]

    header = "Documents", "Tokens a second in training", *COST_HEADER
    print_table(header, map(row, (25_000, 1_100_000)))


def run_exploring(setting: Setting) -> None:
    """With meaning on recombined AG news; or else by words alone, with no network."""
    overrides = [] if setting.ag_news else [WORDS_ALONE, f"model.themes={N_SUBJECTS}"]
    most = setting.documents or (10_000 if setting.quick else 1_000_000)

    def rows(path: Path) -> Iterator[list[str]]:
        warm_up(setting, *overrides[:1])
        before = None
        for size in (most // 10, most):
            real = setting.ag_news
            table = recombined(read_table(real), size) if real else read_table(None, size)
            found = explore(setting, written(table, path), *overrides)
            growth, before = (
                f"{found.cost.seconds / before:.1f}" if before else "",
                found.cost.seconds,
            )
            yield [f"{size:,}", *found.cost.cells(), growth, *found.scores(table["label"])]

    with scratch_folder() as folder:
        header = "Documents", *COST_HEADER, "Times the row above", *SCORES
        print_table(header, rows(folder / "documents.parquet"))


def write_csv(path: Path, documents: Iterable[Document]) -> None:
    with path.open("w") as file:
        file.write("text,label\n")
        file.writelines(f"{document.text},{document.labels[0]}\n" for document in documents)
