"""How far the predicted class's probability falls when sentences are deleted.

Explanations are faithful if deleting those that they rank highest costs far more than deleting as
many random ones.

    accuracy.py faithfulness ckpt=CKPT [data.path=FILE]
"""

import math
from argparse import ArgumentParser, Namespace

import numpy as np
import pandas as pd
from common import print_table

from convpgds.analysis.explanation import explain
from convpgds.cli.inputs import open_corpus, open_predictor
from convpgds.cli.settings import Evaluate
from convpgds.config.overrides import load_settings
from convpgds.evaluation.classification import to_probabilities
from convpgds.fitted.predictor import Predictor
from convpgds.text import Corpus, Document, encode
from convpgds.text.batches import sample_documents
from scoring.runs import add_overrides

DOCUMENTS, DELETED = 500, 0.2


def deletion_drops(
    predictor: Predictor, corpus: Corpus, indices: np.ndarray, deleted: float
) -> pd.DataFrame:
    """[document, ranking] the fall in probability. Documents of one sentence are left out."""
    rng, codebook = np.random.default_rng(0), predictor.codebook
    explanations = [each for each in explain(predictor, corpus, indices) if len(each.sentences) > 1]
    before = np.array([each.probability for each in explanations])
    classes = codebook.class_numbers(each.label for each in explanations)
    drops = {}
    for ranking in ("share", "attention", "length", "random"):
        shortened = []
        for each in explanations:
            sentences = each.sentences.assign(
                length=each.words.groupby("sentence").size(), random=rng.random(len(each.sentences))
            )
            gone = sentences.nlargest(math.ceil(deleted * len(sentences)), ranking).index
            shortened.append(Document(each.id, "\n\n".join(sentences["text"].drop(gone))))
        if sentences[ranking].notna().all():  # a probe has no attention
            rest = encode(shortened, codebook)
            logits = predictor.logits(rest, rest.test)  # the prior, where nothing is left
            after = to_probabilities(logits, codebook.multilabel).numpy()[rest.test, classes]
            drops[ranking] = before - after
    return pd.DataFrame(drops)


def add_arguments(parser: ArgumentParser) -> None:
    add_overrides(parser, "evaluate")


def run(options: Namespace) -> None:
    settings = load_settings(Evaluate, options.overrides)
    predictor = open_predictor(settings)
    corpus = open_corpus(settings, predictor)
    indices = getattr(corpus, predictor.plan.evaluation.part)
    drops = deletion_drops(predictor, corpus, sample_documents(indices, DOCUMENTS), DELETED)
    print(f"Deleting {DELETED:.0%} of the sentences of {len(drops)} held-out documents:")
    rows = ([name, f"{falls.mean():.3f}", f"{falls.sem():.3f}"] for name, falls in drops.items())
    print_table(("Sentences ranked by", "Fall in probability", "Standard error"), rows)
