"""`convpgds explore`"""

import os
from functools import partial

import numpy as np

from convpgds.analysis.frames import theme_table, with_kept
from convpgds.analysis.scorecard import Metrics
from convpgds.cli.display import format_metrics, format_themes
from convpgds.cli.settings import Explore
from convpgds.cli.train import check_launch
from convpgds.predict.predictor import Predictor
from convpgds.report.contents import gather
from convpgds.report.writing import write_report
from convpgds.runs import protect_inputs
from convpgds.storage import write_json
from convpgds.tables import write_table
from convpgds.text import Corpus
from convpgds.training.run import train

THEMES, DOCUMENTS, REPORT = FILES = "themes.json", "documents.csv", "report.html"
_ROWS = 20_000  # of the table, in memory at once


def run(settings: Explore) -> Metrics:
    check_launch(settings)
    protect_inputs([settings.out / name for name in FILES], filter(os.path.isfile, settings.files))
    result = train(settings, then=partial(_show, settings))
    return result[1] if result else {}


def _show(settings: Explore, predictor: Predictor, metrics: Metrics, corpus: Corpus) -> None:
    out, kept = settings.out, [str(column) for column in settings.data.keep]
    scores = {name: value for name, value in metrics.items() if name.startswith("themes/")}
    print(f"\n{format_themes(predictor.themes)}\n\n{format_metrics(scores)}\n")

    write_json(out / THEMES, [theme.to_record() for theme in predictor.themes])
    blocks = np.array_split(np.arange(len(corpus)), len(corpus) // _ROWS + 1)
    tables = (
        with_kept(theme_table(predictor, corpus, rows), corpus, rows, kept) for rows in blocks
    )
    write_table(out / DOCUMENTS, tables)
    write_report(out / REPORT, gather(predictor, corpus, metrics, 12), "Themes")
    print(f"Saved in {out}. Open {out / REPORT}")
