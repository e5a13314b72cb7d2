"""`convpgds train`"""

import os
import shlex

from convpgds.cli.display import format_metrics, format_themes, format_topics
from convpgds.config.request import Request
from convpgds.errors import UserError
from convpgds.training.run import train


def run(settings: Request) -> dict[str, float]:
    check_launch(settings)
    result = train(settings)
    if result is None:
        return {}
    predictor, metrics = result
    learned = format_themes(predictor.themes) or format_topics(predictor.usage, 20)
    print(f"\n{format_metrics(metrics)}\n\n{learned}\n")
    print(f"Saved in {settings.out}. To see the curves:")
    print(f"  tensorboard --logdir {shlex.quote(str(settings.out))}")
    return metrics


def check_launch(settings: Request) -> None:
    if os.environ.get("WORLD_SIZE", "1") != "1" and settings.trainer.strategy != "ddp":
        raise UserError(f"{os.environ['WORLD_SIZE']} processes were launched; give trainer=ddp.")
