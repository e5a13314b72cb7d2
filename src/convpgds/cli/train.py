"""`convpgds train`"""

import os
import shlex

from convpgds.analysis.class_phrases import class_phrases
from convpgds.cli.display import format_classes, format_metrics, format_themes, format_topics
from convpgds.config.request import Request
from convpgds.errors import UserError
from convpgds.training.run import running


def run(settings: Request) -> dict[str, float]:
    check_launch(settings)
    with running(settings) as result:
        if result is None:
            return {}
    predictor, metrics, corpus, _ = result
    parts = [format_themes(predictor.themes)]
    if predictor.can_classify:
        parts.append(format_classes(class_phrases(predictor, corpus)))
    learned = "\n\n".join(filter(None, parts)) or format_topics(predictor.usage, 20)
    print(f"\n{format_metrics(metrics)}\n\n{learned}\n")
    print(f"Saved in {settings.out}. To see the curves:")
    print(f"  tensorboard --logdir {shlex.quote(str(settings.out))}")
    return metrics


def check_launch(settings: Request) -> None:
    if os.environ.get("WORLD_SIZE", "1") != "1" and settings.trainer.strategy != "ddp":
        raise UserError(f"{os.environ['WORLD_SIZE']} processes were launched; give trainer=ddp.")
