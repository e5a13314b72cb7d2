"""`convpgds report`"""

from dataclasses import replace

import numpy as np

from convpgds.cli.columns import COMPARED, OF_A_ROW, new_data
from convpgds.cli.display import format_metrics, warn
from convpgds.cli.inputs import corpus_if_any, with_predictor
from convpgds.cli.page_inputs import read_checked, read_covariates
from convpgds.cli.settings import Report
from convpgds.errors import UserError, check_count
from convpgds.fitted.predictor import Predictor
from convpgds.report.contents import check_page, gather
from convpgds.report.drawing import save_figures
from convpgds.report.effects import describe_effects
from convpgds.report.figures import draw_all
from convpgds.report.percentages import describe_percentages
from convpgds.report.scores import stored_metrics
from convpgds.report.selection import MOST_DOCUMENTS, rows_named
from convpgds.report.writing import write_report
from convpgds.text import Corpus, DataSettings


@with_predictor
def run(settings: Report, predictor: Predictor) -> None:
    check_page(**settings.page)
    paths, topic = settings.figure_paths, settings.topic
    if topic is not None and (type(topic) is not int or not 0 <= topic < predictor.n_filters):
        raise UserError(f"topic is {topic!r}; the ids run from 0 to {predictor.n_filters - 1}.")
    corpus = corpus_if_any(settings, predictor, (*OF_A_ROW, *COMPARED))
    checked = effects = None
    if corpus is not None:
        data, predictor = _data_of(settings, predictor, corpus), predictor.remembering(corpus)
        checked = read_checked(data)
    if settings.formula:
        predictor.require_themes()
        if corpus is None:
            raise UserError("formula needs the documents; give data.path=FILE.")
        order = settings.date_order or predictor.plan.date_order_of(data.time)
        effects = describe_effects(
            predictor, corpus, **read_covariates(settings.formula, data, order)
        )
    elif checked is None:
        settings.data.check_design(())

    named = {
        role: str(column) for role, column in settings.named("data").items() if column is not None
    }
    contents = gather(
        predictor,
        corpus,
        stored_metrics(settings.ckpt, predictor),
        rows=None if settings.ids is None else _rows_of(settings.ids, corpus),
        chosen=topic,
        kept=[str(column) for column in settings.data.keep],
        time=named.get("time"),
        group=named.get("group"),
        **settings.page,
    )
    contents.effects = effects
    if checked is not None:
        weights = checked.column(data.weight)
        contents.percentages = describe_percentages(predictor, checked, contents.compared, weights)
    write_report(settings.out, contents, settings.title)
    for note in contents.notes:
        warn(note)
    names = f"{contents.scores.part}/", "baseline/tfidf_"
    starts = tuple(f"{name}{score}" for name in names for score in ("accuracy", "macro_f1"))
    if scores := {k: v for k, v in contents.scores.metrics.items() if k.startswith(starts)}:
        print(format_metrics(scores))
    print(f"Open {settings.out}")
    if paths:
        figures = {paths[name]: figure for name, figure in draw_all(contents)}
        if warning := save_figures(figures):
            warn(warning)
        for path in set(paths.values()) - figures.keys() if settings.overwrite else ():
            path.unlink(missing_ok=True)  # an earlier model's
        print(f"The figures are in {settings.figures}")


def _data_of(settings: Report, predictor: Predictor, corpus: Corpus) -> DataSettings:
    """How the corpus's file is read. Only weights and clusters that are given here count."""
    named = settings.named("data")
    is_named = "data" in settings.given or "path" in named
    if is_named and corpus.fingerprint != predictor.fingerprint:
        data = new_data(settings, predictor, (*OF_A_ROW, *COMPARED), quietly=True)
    else:
        data = replace(predictor.plan.data, **named)
    return replace(data, weight=settings.data.weight, cluster=settings.data.cluster)


def _rows_of(ids: tuple[str, ...], corpus: Corpus | None) -> np.ndarray:
    if corpus is None:
        raise UserError("ids needs the documents; give data.path=FILE.")
    found = rows_named(corpus, ids)
    if missing := [name for name, rows in found.items() if not rows]:
        raise UserError(f"No document has the id {missing[0]!r}.")
    rows = [row for each in found.values() for row in each]
    check_count("The number of documents that ids names", len(rows), 0, MOST_DOCUMENTS)
    return np.array(rows, np.int64)
