"""`convpgds evaluate`"""

from pathlib import Path
from textwrap import shorten

import numpy as np

from convpgds.analysis.scorecard import evaluate
from convpgds.cli.display import format_metrics
from convpgds.cli.inputs import open_corpus, open_predictor
from convpgds.config import Config
from convpgds.errors import UserError
from convpgds.runs import claim_folder
from convpgds.storage import write_json
from convpgds.text import Corpus
from convpgds.training.validation import with_probe


def run(config: Config) -> dict[str, float]:
    predictor = open_predictor(config)
    out = None if config["out"] is None else Path(str(config["out"])).expanduser()
    if out is not None:
        claim_folder(out, overwrite=config["overwrite"], resuming=False)
    corpus, part = open_corpus(config, predictor), predictor.config["evaluation"]["part"]
    indices = getattr(corpus, part)
    if not len(indices):
        raise UserError(
            f"The data has no {part} part. To score every row of a file, give data.path=FILE, "
            "and data.split=null if it has a split column."
        )
    print(_describe(corpus, indices, part))
    if (
        "evaluation.sample" in config.get("given", ())
        and corpus.fingerprint == predictor.fingerprint
    ):
        predictor = with_probe(predictor, corpus)  # other features need their own
    metrics = evaluate(predictor, corpus)
    print(format_metrics(metrics))
    if out is not None:
        write_json(out / "metrics.json", metrics)
    return metrics


def _describe(corpus: Corpus, indices: np.ndarray, part: str) -> str:
    which = "every row" if len(indices) == len(corpus) else f"the {part} part"
    lines = [f"Scoring {which}: {len(indices):,} of {len(corpus):,} documents."]
    classes = corpus.codebook.classes
    if not corpus.codebook.multilabel and (n := (corpus.targets(indices) == len(classes)).sum()):
        lines.append(
            f"{n:,} of them have a label that is not among the model's classes "
            f"({shorten(', '.join(classes), 80)}), and count as wrong."
        )
    return "\n".join(lines)
