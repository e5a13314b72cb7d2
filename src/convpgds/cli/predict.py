"""`convpgds predict`"""

from convpgds.analysis.frames import predictions
from convpgds.cli.inputs import with_predictor
from convpgds.cli.outputs import write_rows
from convpgds.cli.settings import Predict
from convpgds.fitted.predictor import Predictor


@with_predictor
def run(settings: Predict, predictor: Predictor) -> None:
    predictor.require_classifier()
    write_rows(settings.out, settings, predictor, predictions)
