"""`convpgds evaluate`"""

from pathlib import Path

from convpgds.analysis.evaluation import evaluate
from convpgds.cli.display import format_metrics
from convpgds.cli.inputs import open_corpus, open_predictor
from convpgds.config import Config
from convpgds.errors import UserError
from convpgds.runs import claim_folder
from convpgds.storage import write_json


def run(config: Config) -> dict[str, float]:
    predictor = open_predictor(config)
    out = None if config["out"] is None else Path(str(config["out"])).expanduser()
    if out is not None:
        claim_folder(out, overwrite=config["overwrite"], resuming=False)
    corpus, part = open_corpus(config, predictor), predictor.config["evaluation"]["part"]
    if not len(getattr(corpus, part)):
        raise UserError(f"The data has no {part} part. Give data.path=FILE, or data.split=null.")
    metrics = evaluate(predictor, corpus)
    print(format_metrics(metrics))
    if out is not None:
        write_json(out / "metrics.json", metrics)
    return metrics
