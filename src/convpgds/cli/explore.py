"""`convpgds explore`"""

from functools import partial
from pathlib import Path

from convpgds.analysis.scorecard import Metrics
from convpgds.cli.display import format_metrics, format_themes, warn
from convpgds.cli.outputs import THEME_FILES, write_themes
from convpgds.cli.settings import Explore
from convpgds.cli.train import check_launch
from convpgds.fitted.predictor import Predictor
from convpgds.io import progress
from convpgds.io.runs import keep_out_of
from convpgds.report.contents import check_page, gather
from convpgds.report.writing import write_report
from convpgds.text import Corpus
from convpgds.training.run import train

REPORT = "report.html"
FILES = *THEME_FILES, REPORT


def run(settings: Explore) -> Metrics:
    check_launch(settings)
    check_page(**settings.page)
    keep_out_of(settings.data.path, settings.out)
    result = train(settings, then=partial(_show, settings), results=FILES)
    if result is None:
        return {}
    print(f"Saved in {settings.out}. Open {settings.out / REPORT}")
    return result[1]


def _show(
    settings: Explore, out: Path, predictor: Predictor, metrics: Metrics, corpus: Corpus
) -> None:
    scores = {name: value for name, value in metrics.items() if name.startswith("themes/")}
    print(f"\n{format_themes(predictor.themes)}\n\n{format_metrics(scores)}\n")

    with progress.stage("writing"):
        write_themes(out, predictor, corpus)
        contents = gather(predictor, corpus, metrics, **settings.page)
        write_report(out / REPORT, contents, settings.title)
    for note in contents.notes:
        warn(note)
