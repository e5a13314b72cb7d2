"""`convpgds train`"""

import os
import shlex
from dataclasses import asdict
from pathlib import Path

from convpgds.cli.display import format_metrics, format_topics
from convpgds.config import Config, inherit
from convpgds.errors import UserError
from convpgds.predict.checkpoint import read_checkpoint
from convpgds.text import DataSettings
from convpgds.training.run import train

# These describe one launch and not the model, so a resumed run does not inherit them.
_OF_THIS_LAUNCH = (
    "out",
    "resume",
    "overwrite",
    "backend",
    "imports",
    "trainer.max_time",
    *(f"trainer.{name}" for name in ("accelerator", "devices", "num_nodes", "strategy")),
)


def run(config: Config) -> dict[str, float]:
    given = config.pop("given", [])
    if config["data"]["name"] == "demo" and config["data"]["path"] and "data" not in given:
        own = [key for key in given if key.startswith("data.")]  # a path alone implies data=file
        config |= inherit({"data": asdict(DataSettings())}, config, own)
    if config["resume"] is not None:
        config = _resumed_config(config, given)
    if os.environ.get("WORLD_SIZE", "1") != "1" and config["trainer"]["strategy"] != "ddp":
        raise UserError(f"{os.environ['WORLD_SIZE']} processes were launched; give trainer=ddp.")
    result = train(config)
    if result is None:
        return {}
    predictor, metrics = result
    print(f"\n{format_metrics(metrics)}\n\n{format_topics(predictor.usage, 20)}\n")
    print(f"Saved in {config['out']}. To see the curves:")
    print(f"  tensorboard --logdir {shlex.quote(str(config['out']))}")
    return metrics


def _resumed_config(config: Config, given: list[str]) -> Config:
    path = Path(str(config["resume"])).expanduser()
    if "out" not in given and path.parent.name == "checkpoints":
        config["out"] = str(path.parent.parent)
    if "experiment" in given:  # a preset names every setting
        return config
    given = [key for key in given if key != "trainer"]  # trainer=gpu must not reset the length
    if {"trainer.max_steps", "trainer.max_epochs"} & set(given):  # either replaces the old end
        given = [*given, "trainer.max_steps", "trainer.max_epochs"]
    return inherit(read_checkpoint(path)["config"], config, [*given, *_OF_THIS_LAUNCH])
