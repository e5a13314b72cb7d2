"""`convpgds report`"""

from pathlib import Path

import numpy as np

from convpgds.cli.inputs import open_predictor
from convpgds.cli.outputs import corpus_if_any
from convpgds.config import Config
from convpgds.errors import UserError, check_choice, check_count
from convpgds.report.contents import MOST_DOCUMENTS, gather
from convpgds.report.scores import stored_metrics
from convpgds.report.writing import save_figures, write_report
from convpgds.text import Corpus


def run(config: Config) -> None:
    out = Path(str(config["out"])).expanduser()
    if out.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"out={out} must end in .html.")
    check_count("documents", config["documents"], 0, MOST_DOCUMENTS)
    check_choice("figure_format", config["figure_format"], ("svg", "png"))
    predictor = open_predictor(config)
    if (topic := config["topic"]) is not None and (
        type(topic) is not int or not 0 <= topic < predictor.n_filters
    ):
        raise UserError(f"topic is {topic!r}; the ids run from 0 to {predictor.n_filters - 1}.")
    corpus = corpus_if_any(config, predictor)

    metrics = stored_metrics(Path(str(config["ckpt"])).expanduser(), predictor)
    rows = None if config["ids"] is None else _rows_of(config["ids"], corpus)
    contents = gather(predictor, corpus, metrics, config["documents"], rows, topic)
    write_report(out, contents, str(config["title"]))
    print(f"Open {out}")
    if config["figures"] is not None:
        folder = Path(str(config["figures"])).expanduser()
        save_figures(folder, contents, config["figure_format"])
        print(f"The figures are in {folder}")


def _rows_of(ids: object, corpus: Corpus | None) -> np.ndarray:
    wanted = [str(each) for each in (ids if isinstance(ids, list) else [ids])]
    if corpus is None:
        raise UserError("ids needs the documents; give data.path=FILE.")
    found: dict[str, list[int]] = {name: [] for name in wanted}
    for row, name in enumerate(corpus.ids):
        if name in found:
            found[name].append(row)
    if missing := [name for name, rows in found.items() if not rows]:
        raise UserError(
            f"No document has the id {missing[0]!r}. An id that looks like a number may need "
            "quotes, as in \"ids=['1.50']\"."
        )
    rows = [row for each in found.values() for row in each]
    check_count("The number of documents that ids names", len(rows), 0, MOST_DOCUMENTS)
    return np.array(rows, np.int64)
