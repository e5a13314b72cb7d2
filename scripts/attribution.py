"""What a preset scores before its first step: its start under the probe, and its teacher.

python scripts/attribution.py experiment=imdb_hybrid data.path=imdb.parquet seed=0
"""

import argparse
from collections.abc import Iterator

from common import print_table
from torch import Tensor

from convpgds.config import load_settings
from convpgds.evaluation.classification import classification_scores
from convpgds.initialise.teacher import teach
from convpgds.predict.finishing import with_probe
from convpgds.settings import RunSettings
from convpgds.text import Corpus, prepare
from convpgds.text.batches import labelled_part, targets_of
from convpgds.training.preparation import build


def logits_without_training(settings: RunSettings, corpus: Corpus) -> Iterator[tuple[str, Tensor]]:
    scored = labelled_part(corpus, getattr(corpus, settings.evaluation.part))
    learner, data = build(settings, corpus)
    start = learner.checked()[0]
    start.model.head = None  # it starts at the classes' frequencies, so a probe reads the start
    yield "The start, by the probe", with_probe(start, corpus).summarise(corpus, scored)[1]
    if data.stream().labelled is not None and settings.loss.self_training:
        yield "The teacher", teach(corpus, scored)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", help="as for `convpgds train`")
    settings = load_settings(RunSettings, parser.parse_args().overrides)
    corpus = prepare(settings.data, settings.seed)
    targets = targets_of(corpus, labelled_part(corpus, getattr(corpus, settings.evaluation.part)))

    def row(name: str, logits: Tensor) -> list[str]:
        scores = classification_scores(logits, targets)
        return [name, f"{scores['accuracy']:.4f}", f"{scores['micro_f1']:.4f}"]

    found = logits_without_training(settings, corpus)
    print_table(("Classifier", "Accuracy", "Micro-F1"), (row(*each) for each in found))


if __name__ == "__main__":
    main()
