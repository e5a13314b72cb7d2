"""`convpgds topics`"""

from convpgds.cli.display import format_topics
from convpgds.cli.inputs import open_predictor
from convpgds.cli.settings import Topics
from convpgds.storage import write_json


def run(settings: Topics) -> None:
    predictor = open_predictor(settings)
    if settings.out is None:
        print(format_topics(predictor.usage, settings.top))
    else:
        write_json(settings.out, predictor.topics())
