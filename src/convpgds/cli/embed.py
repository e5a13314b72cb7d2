"""`convpgds embed`"""

from convpgds.analysis.frames import embeddings, theme_table
from convpgds.cli.inputs import open_predictor
from convpgds.cli.outputs import write_rows
from convpgds.cli.settings import Embed


def run(settings: Embed) -> None:
    predictor, of_themes = open_predictor(settings), settings.level == "themes"
    if of_themes:
        predictor.require_themes()
    write_rows(settings.out, settings, predictor, theme_table if of_themes else embeddings)
