"""`convpgds report`"""

import numpy as np

from convpgds.cli.inputs import corpus_if_any, open_predictor
from convpgds.cli.settings import Report
from convpgds.errors import UserError, check_count
from convpgds.report.contents import MOST_DOCUMENTS, gather
from convpgds.report.scores import stored_metrics
from convpgds.report.writing import save_figures, write_report
from convpgds.text import Corpus


def run(settings: Report) -> None:
    check_count("documents", settings.documents, 0, MOST_DOCUMENTS)
    predictor, topic = open_predictor(settings), settings.topic
    if topic is not None and (type(topic) is not int or not 0 <= topic < predictor.n_filters):
        raise UserError(f"topic is {topic!r}; the ids run from 0 to {predictor.n_filters - 1}.")
    corpus = corpus_if_any(settings, predictor)

    metrics = stored_metrics(settings.ckpt, predictor)
    rows = None if settings.ids is None else _rows_of(settings.ids, corpus)
    contents = gather(predictor, corpus, metrics, settings.documents, rows, topic)
    write_report(settings.out, contents, settings.title)
    print(f"Open {settings.out}")
    if settings.figures is not None:
        save_figures(settings.figures, contents, settings.figure_format)
        print(f"The figures are in {settings.figures}")


def _rows_of(ids: tuple[str, ...], corpus: Corpus | None) -> np.ndarray:
    if corpus is None:
        raise UserError("ids needs the documents; give data.path=FILE.")
    found: dict[str, list[int]] = {str(name): [] for name in ids}
    for row, name in enumerate(corpus.ids):
        if name in found:
            found[name].append(row)
    if missing := [name for name, rows in found.items() if not rows]:
        raise UserError(f"No document has the id {missing[0]!r}.")
    rows = [row for each in found.values() for row in each]
    check_count("The number of documents that ids names", len(rows), 0, MOST_DOCUMENTS)
    return np.array(rows, np.int64)
