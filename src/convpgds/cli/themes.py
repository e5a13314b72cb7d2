"""`convpgds themes`"""

from convpgds.cli.display import format_themes
from convpgds.cli.inputs import with_predictor
from convpgds.cli.settings import Themes
from convpgds.fitted.predictor import Predictor
from convpgds.io.storage import write_json


@with_predictor
def run(settings: Themes, predictor: Predictor) -> None:
    predictor.require_themes()
    if settings.out is None:
        print(format_themes(predictor.themes))
    else:
        write_json(settings.out, [theme.to_record() for theme in predictor.themes])
