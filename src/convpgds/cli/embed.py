"""`convpgds embed`"""

from convpgds.analysis.frames import embeddings
from convpgds.cli.inputs import open_predictor
from convpgds.cli.outputs import write_rows
from convpgds.cli.settings import Embed


def run(settings: Embed) -> None:
    write_rows(settings.out, settings, open_predictor(settings), embeddings)
