"""`convpgds explore`"""

from convpgds.analysis.scorecard import Metrics
from convpgds.cli.display import format_metrics, format_themes, warn
from convpgds.cli.outputs import THEME_FILES, write_themes
from convpgds.cli.page_inputs import read_covariates
from convpgds.cli.settings import Explore
from convpgds.cli.train import check_launch
from convpgds.errors import UserError
from convpgds.io import progress
from convpgds.io.runs import keep_out_of
from convpgds.report.contents import check_page, gather
from convpgds.report.effects import describe_effects
from convpgds.report.writing import write_report
from convpgds.training.run import running

REPORT = "report.html"
FILES = *THEME_FILES, REPORT


def run(settings: Explore) -> Metrics:
    check_launch(settings)
    check_page(**settings.page)
    keep_out_of(settings.data.path, settings.out)
    formula, covariates = settings.formula, None
    if formula:  # before training, which a misspelt column would waste
        covariates = read_covariates(formula, settings.data, settings.date_order)
    with running(settings, results=FILES) as run:
        if run is None:
            return {}
        predictor, metrics, corpus, folder = run
        scores = {name: value for name, value in metrics.items() if name.startswith("themes/")}
        print(f"\n{format_themes(predictor.themes)}\n\n{format_metrics(scores)}\n")
        with progress.stage("Writing the results"):
            write_themes(folder, predictor, corpus)
            contents = gather(predictor, corpus, metrics, **settings.page)
            try:
                contents.effects = covariates and describe_effects(predictor, corpus, **covariates)
            except UserError as error:
                warn(f"The report has no effects. {error}")
            write_report(folder / REPORT, contents, settings.title)
    for note in contents.notes:
        warn(note)
    print(f"Saved in {settings.out}. Open {settings.out / REPORT}")
    return metrics
