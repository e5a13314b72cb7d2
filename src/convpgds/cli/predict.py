"""`convpgds predict`"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from convpgds.analysis.coding import code, predictions
from convpgds.cli.inputs import with_predictor
from convpgds.cli.outputs import write_rows
from convpgds.cli.settings import Predict
from convpgds.fitted.predictor import Predictor
from convpgds.text import Corpus


@with_predictor
def run(settings: Predict, predictor: Predictor) -> None:
    predictor.require_classifier()
    if settings.student:
        predictor = replace(predictor, source=predictor.source.by_student())
    keeps_labels = _is_the_labelled_file(settings, predictor)

    def tabulate(predictor: Predictor, corpus: Corpus) -> pd.DataFrame:
        coded = code(predictor, corpus, keeps_labels)
        return predictions(predictor, corpus, coded, settings.threshold)

    write_rows(settings.out, settings, predictor, tabulate, keeps_labels)


def _is_the_labelled_file(settings: Predict, predictor: Predictor) -> bool:
    """Another file's labels may be there to check the model, as are those of `data.labelled`."""
    if settings.keep_labels is not None:
        return settings.keep_labels
    stored, path = predictor.plan.data, settings.data.path
    if path and stored.path and stored.labelled is None:
        with suppress(OSError):
            return Path(path).expanduser().samefile(stored.path)
    return False
