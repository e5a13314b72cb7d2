"""`convpgds embed`"""

from convpgds.analysis.frames import embeddings
from convpgds.cli.inputs import open_predictor
from convpgds.cli.outputs import write_rows
from convpgds.config import Config


def run(config: Config) -> None:
    write_rows(config, open_predictor(config), embeddings)
