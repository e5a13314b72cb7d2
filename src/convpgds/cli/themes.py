"""`convpgds themes`"""

from convpgds.cli.display import format_themes
from convpgds.cli.inputs import open_predictor
from convpgds.cli.settings import Themes
from convpgds.storage import write_json


def run(settings: Themes) -> None:
    predictor = open_predictor(settings)
    predictor.require_themes()
    if settings.out is None:
        print(format_themes(predictor.themes))
    else:
        write_json(settings.out, [theme.to_record() for theme in predictor.themes])
