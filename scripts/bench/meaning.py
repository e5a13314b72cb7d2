"""`explore` with its defaults: beside BERTopic, and beside itself under other conditions."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from common import print_table

from bench.commands import SCORES, count_vectors, explore, fit, grouping, read_json, warm_up
from bench.generated import generated_documents
from bench.processes import COST_HEADER, Cost, fresh_cache, run_python, scratch_folder
from bench.scale import write_csv
from bench.setting import Setting
from bench.tables import read_table, written

SUBTHEMES = 100, 300


def run_bertopic(setting: Setting) -> None:
    """Both from a raw file, with no vector cached. Needs the `bertopic` extra."""
    warm_up(setting)

    def rows(path: str | None) -> Iterator[list[str]]:
        table, name = read_table(path, setting.documents), Path(path or "generated").stem
        for seed in range(setting.seeds):
            with scratch_folder() as folder:
                file = written(table, folder / "documents.parquet")
                ours = explore(setting, file, f"seed={seed}")
                yield [name, "`convpgds explore`", *ours.cost.cells(), *ours.scores(table.label)]
                cost = run_python(folder, "-P", Path(__file__).with_name("peer_bertopic.py"), file)
                topics = pd.Series(read_json(folder / "topics.json"))
            scores = grouping(table.label, topics.where(topics >= 0))
            ratio = f"{ours.cost.seconds / cost.seconds:.2f}"
            tool = f"BERTopic, {(topics < 0).mean():.0%} outliers"
            yield [name, tool, *cost.cells(), *scores, "", "", ratio]

    paths = [path for path in (setting.banking77, setting.newsgroups) if path] or [None]
    header = "Texts", "Tool", *COST_HEADER, *SCORES, "Our share of its time"
    print_table(header, (row for path in paths for row in rows(path)))


def run_again(setting: Setting) -> None:
    """On Banking77: a second run, and then with all its vectors cached, more subthemes."""
    warm_up(setting)
    table = read_table(setting.banking77, setting.documents)
    runs = {"The first on this file": [], "The second": []}
    runs |= {f"`model.subthemes={n}`": [f"model.subthemes={n}"] for n in SUBTHEMES}

    def rows(file: Path, cache: Path) -> Iterator[list[str]]:
        before, n_vectors = None, 0
        for name, overrides in runs.items():
            found, known = explore(setting, file, *overrides, cache=cache), n_vectors
            n_vectors, ratio = count_vectors(cache), _ratio(found.cost, before)
            before = None if before else found.cost
            encoded = f"{n_vectors - known:,}"
            yield [name, *found.cost.cells(), ratio, encoded, *found.scores(table.label)]

    with scratch_folder() as folder, fresh_cache() as cache:
        header = "Run", *COST_HEADER, "Times the row above", "Texts encoded", *SCORES
        print_table(header, rows(written(table, folder / "documents.parquet"), cache))


def run_hindered(setting: Setting) -> None:
    """`explore` on Banking77 and a short `train`: quiet, beside a busy process, and uncompiled."""
    warm_up(setting)
    table = read_table(setting.banking77, setting.documents)

    def exploring(name: str, folder: Path, quiet: Cost | None, compiled: bool = True) -> Row:
        with fresh_cache(compiled) as cache:
            found = explore(setting, folder / "documents.parquet", cache=cache)
        return f"`explore`, {name}", found.cost, quiet, found.scores(table.label)[1]

    def training(name: str, folder: Path, quiet: Cost | None, steps: int) -> Row:
        command = "train", "data.path=reviews.csv", "loss=unsupervised", "overwrite=true"
        cost = fit(setting, folder, None, *command, "data.label=null", f"trainer.max_steps={steps}")
        return f"`train`, {name}", cost, quiet, ""

    def rows(folder: Path) -> Iterator[Row]:
        steps = 3 if setting.documents else 100
        yield (quiet := exploring("quiet", folder, None))
        with _busy_process():
            yield exploring("beside a busy process", folder, quiet[1])
        yield exploring("the first on a machine", folder, quiet[1], compiled=False)
        training("to compile its kernels", folder, None, 2)
        yield (quiet := training("quiet", folder, None, steps))
        with _busy_process():
            yield training("beside a busy process", folder, quiet[1], steps)

    def cells(name: str, cost: Cost, quiet: Cost | None, nmi: str) -> list[str]:
        more = f"{cost.seconds - quiet.seconds:.0f}" if quiet else ""
        return [name, *cost.cells(), _ratio(cost, quiet), more, nmi]

    with scratch_folder() as folder:
        written(table, folder / "documents.parquet")
        write_csv(folder / "reviews.csv", generated_documents(min(len(table), 1_000)))
        header = "Run", *COST_HEADER, "Times the quiet run", "Seconds more", "NMI"
        print_table(header, (cells(*row) for row in rows(folder)))


Row = tuple[str, Cost, Cost | None, str]  # a name, its cost, that of the quiet run, and NMI


@contextmanager
def _busy_process() -> Iterator[None]:
    """It ends by itself if this process is killed."""
    spin = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(10**6))"
    with subprocess.Popen([sys.executable, "-c", spin]) as process:
        try:
            yield
        finally:
            process.kill()


def _ratio(cost: Cost, other: Cost | None) -> str:
    return f"{cost.seconds / other.seconds:.2f}" if other else ""
