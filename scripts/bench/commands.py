"""Our own commands as whole processes, and what they leave."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from sklearn.metrics import normalized_mutual_info_score

from bench.processes import Cost, run_python, scratch_folder
from bench.setting import Setting
from bench.tables import read_table, written

WORDS_ALONE = "sentence_encoder=null"


class Explored(NamedTuple):
    cost: Cost
    metrics: dict[str, float]
    documents: pd.DataFrame
    themes: list[dict[str, Any]]

    def scores(self, labels: pd.Series) -> list[str]:
        """Under `SCORES`."""
        return [cell for level in LEVELS for cell in grouping(labels, self.documents[level])]


LEVELS = "theme", "subtheme"
SCORES = "Themes", "NMI", "Subthemes", "Their NMI"


def grouping(labels: pd.Series, groups: pd.Series) -> list[str]:
    """How many groups there are, and their NMI. The documents with none are one more for that."""
    if groups.isna().all():
        return ["", ""]
    return [f"{groups.nunique()}", f"{normalized_mutual_info_score(labels, groups.fillna(-1)):.3f}"]


def fit(setting: Setting, folder: Path, cache: Path | None, *command: str) -> Cost:
    """`explore` or `train`, into `folder / "run"`."""
    quiet = f"trainer.accelerator={setting.device}", "trainer.enable_progress_bar=false"
    return run_python(folder, "-m", "convpgds", *command, "out=run", *quiet, cache=cache)


def explore(setting: Setting, path: Path, *overrides: str, cache: Path | None = None) -> Explored:
    with scratch_folder() as folder:
        cost = fit(setting, folder, cache, "explore", f"data.path='{path}'", *overrides)
        metrics, themes = (read_json(folder / f"run/{name}.json") for name in ("metrics", "themes"))
        return Explored(cost, metrics, pd.read_csv(folder / "run/documents.csv"), themes)


def warm_up(setting: Setting, *overrides: str) -> None:
    """Compile the kernels and fetch the encoder, so that no timed run does."""
    if overrides not in setting.warmed:
        with scratch_folder() as folder:
            path = written(read_table(setting.banking77, 200), folder / "sample.parquet")
            explore(setting, path, "model.themes=3", *overrides)
        setting.warmed.add(overrides)


def count_vectors(cache: Path) -> int:
    with closing(sqlite3.connect(cache / "vectors/v1.sqlite")) as database:
        return database.execute("SELECT count(*) FROM vectors").fetchone()[0]


def read_json(path: Path) -> Any:
    return json.loads(path.read_text("utf-8"))
