"""`convpgds topics`"""

from pathlib import Path

from convpgds.cli.display import format_topics
from convpgds.cli.inputs import open_predictor
from convpgds.config import Config
from convpgds.errors import UserError, check_count
from convpgds.storage import write_json


def run(config: Config) -> None:
    check_count("top", config["top"])
    out = None if config["out"] is None else Path(str(config["out"])).expanduser()
    if out is not None and out.suffix.lower() != ".json":
        raise UserError(f"out={out} must end in .json.")
    predictor = open_predictor(config)
    if out is None:
        print(format_topics(predictor.usage, config["top"]))
    else:
        write_json(out, predictor.topics())
