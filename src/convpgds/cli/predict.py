"""`convpgds predict`"""

from convpgds.analysis.frames import predictions
from convpgds.cli.inputs import open_predictor
from convpgds.cli.outputs import write_rows
from convpgds.config import Config


def run(config: Config) -> None:
    predictor = open_predictor(config)
    predictor.require_classifier()
    write_rows(config, predictor, predictions)
