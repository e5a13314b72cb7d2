"""What a preset scores before its first step: its start under the probe, and its teacher.

python scripts/attribution.py experiment=imdb_hybrid data.path=imdb.parquet seed=0

With --train it also trains, and scores the result on the same documents.
"""

import argparse
from collections.abc import Iterator

import numpy as np
from common import print_table, run_quietly
from torch import Tensor

from convpgds.config.overrides import load_settings
from convpgds.config.request import Request
from convpgds.evaluation.classification import classification_scores
from convpgds.kernels.devices import choose_device
from convpgds.labels.teacher import teach
from convpgds.text import Corpus, prepare
from convpgds.text.batches import labelled_part, targets_of
from convpgds.training.finishing import with_probe
from convpgds.training.planning import plan
from convpgds.training.preparation import build


def logits_without_training(
    settings: Request, corpus: Corpus, scored: np.ndarray
) -> Iterator[tuple[str, Tensor]]:
    learner, data = build(plan(settings, corpus, say=lambda _: None), corpus)
    start = learner.to(choose_device(settings.backend, settings.trainer.accelerator)).checked()[0]
    start.model.head = None  # it starts at the classes' frequencies, so a probe reads the start
    yield "The start, by the probe", with_probe(start, corpus).summarise(corpus, scored)[1]
    if data.stream().labelled is not None and settings.loss.self_training:
        yield "The teacher", teach(corpus, scored)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", help="as for `convpgds train`")
    parser.add_argument("--train", action="store_true")
    options = parser.parse_args()
    settings = load_settings(Request, options.overrides)
    corpus = prepare(settings.data, settings.seed)
    scored = labelled_part(corpus, getattr(corpus, settings.evaluation.part))

    def found() -> Iterator[tuple[str, Tensor]]:
        yield from logits_without_training(settings, corpus, scored)
        if options.train:
            unscored = "evaluation.baseline=false", "evaluation.perplexity_tokens=1"
            predictor = run_quietly(*options.overrides, *unscored, corpus=corpus)[0]
            yield "Trained", predictor.summarise(corpus, scored)[1]

    def row(name: str, logits: Tensor) -> list[str]:
        scores = classification_scores(logits, targets_of(corpus, scored))
        return [name, f"{scores['accuracy']:.4f}", f"{scores['micro_f1']:.4f}"]

    print_table(("Classifier", "Accuracy", "Micro-F1"), (row(*each) for each in found()))


if __name__ == "__main__":
    main()
