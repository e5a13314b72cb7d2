"""`convpgds predict`"""

from convpgds.analysis.frames import predictions
from convpgds.cli.inputs import open_predictor
from convpgds.cli.outputs import write_rows
from convpgds.cli.settings import Predict


def run(settings: Predict) -> None:
    predictor = open_predictor(settings)
    predictor.require_classifier()
    write_rows(settings.out, settings, predictor, predictions)
