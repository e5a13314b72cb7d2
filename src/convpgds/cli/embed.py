"""`convpgds embed`"""

from functools import partial

from convpgds.analysis.frames import embeddings, theme_table
from convpgds.cli.inputs import with_predictor
from convpgds.cli.outputs import write_rows
from convpgds.cli.settings import Embed
from convpgds.fitted.predictor import Predictor


@with_predictor
def run(settings: Embed, predictor: Predictor) -> None:
    if settings.level == "topics":
        write_rows(settings.out, settings, predictor, embeddings)
    else:
        predictor.at_level(settings.level)  # refused before any reading
        write_rows(settings.out, settings, predictor, partial(theme_table, level=settings.level))
