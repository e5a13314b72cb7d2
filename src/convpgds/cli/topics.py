"""`convpgds topics`"""

from convpgds.cli.display import format_topics
from convpgds.cli.inputs import with_predictor
from convpgds.cli.settings import Topics
from convpgds.fitted.predictor import Predictor
from convpgds.io.storage import write_json


@with_predictor
def run(settings: Topics, predictor: Predictor) -> None:
    if settings.out is None:
        print(format_topics(predictor.usage, settings.top))
    else:
        write_json(settings.out, predictor.topics())
