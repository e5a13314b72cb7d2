"""`convpgds embed`"""

from convpgds.analysis.frames import embeddings, theme_table
from convpgds.cli.inputs import with_predictor
from convpgds.cli.outputs import write_rows
from convpgds.cli.settings import Embed
from convpgds.fitted.predictor import Predictor


@with_predictor
def run(settings: Embed, predictor: Predictor) -> None:
    of_themes = settings.level == "themes"
    if of_themes:
        predictor.require_themes()
    write_rows(settings.out, settings, predictor, theme_table if of_themes else embeddings)
