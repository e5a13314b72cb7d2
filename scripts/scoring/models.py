"""Every model under every inference method, unsupervised, on Reuters and IMDB."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import product

import numpy as np
import torch
from common import METHODS, MODELS, print_table

from convpgds.evaluation.perplexity import HIDDEN_SHARE
from convpgds.fitted.predictor import Predictor
from convpgds.kernels.batch import Batch, offsets_of
from convpgds.text import Corpus
from convpgds.text.batches import sample_by_tokens
from scoring.runs import (
    add_overrides,
    data_path,
    timed,
    to_train,
    trained,
)

SETTINGS = ("loss=unsupervised", "model.filters=50", "evaluation.baseline=false")
SIZES = {
    "reuters": ("data.min_tokens=100", "data.documents=800"),
    "imdb": ("data.documents=2000", "data.test_documents=1000"),
}


def order_gain(predictor: Predictor, corpus: Corpus) -> tuple[float, float]:
    """Nats a hidden word that the real sentence order gains over a shuffled one, and their error.

    The same words are hidden in both, and the standard error is taken over documents.
    """
    batch, generator = (
        corpus.batch(sample_by_tokens(corpus, corpus.test, 200_000)),
        torch.Generator(),
    )
    hidden = torch.rand(batch.n_positions, generator=generator.manual_seed(0)) < HIDDEN_SHARE
    places = torch.rand(batch.n_sentences, generator=generator, dtype=torch.float64)
    sentences = (batch.document_of_sentence + places).argsort()
    tokens = sentences.argsort()[batch.sentence_of_position].argsort(stable=True)
    offsets = offsets_of(batch.lengths[sentences]), batch.document_offsets
    shuffled = Batch.of_text(batch.words[tokens], *offsets, batch.keys)

    def logs(batch: Batch, hidden: torch.Tensor) -> torch.Tensor:
        inferred = predictor.reader.sampler.infer(
            batch.to(predictor.device), hidden.to(predictor.device)
        )
        return inferred.probabilities.log().cpu()

    scored = hidden & (batch.words > 0)
    gains = (logs(batch, hidden) - logs(shuffled, hidden[tokens])[tokens.argsort()])[scored]
    documents = batch.document_of_sentence[batch.sentence_of_position][scored]
    by_document = np.bincount(documents, gains - gains.mean())
    return float(gains.mean()), float(np.linalg.norm(by_document) / len(gains))


def inference_time(predictor: Predictor, corpus: Corpus) -> float:
    """Processor milliseconds for 25 documents, over all threads."""
    indices = corpus.test[:250]
    return timed(predictor.proportions, corpus, indices)[1] * 1e3 * 25 / len(indices)


def rows(name: str, path: str | None, overrides: list[str]) -> Iterator[list[str]]:
    data = [f"data={name}", *([data_path(path)] if path else [])]
    for model, method in product(MODELS, METHODS):
        choices = f"model={model}", f"inference={method}", *SETTINGS, *SIZES[name]
        predictor, corpus, metrics = trained(to_train(*data, *choices, *overrides))
        perplexity = metrics["test/masked_perplexity"]
        yield [
            f"`{model}`",
            f"`{method}`",
            f"{perplexity:.0f}",
            f"{perplexity / metrics['test/unigram_perplexity']:.3f}",
            f"{metrics['test/probe_accuracy']:.3f}",
            f"{inference_time(predictor, corpus):.0f}",
            "{:.4f} ± {:.4f}".format(*order_gain(predictor, corpus)),
        ]


def add_arguments(parser: ArgumentParser) -> None:
    for name in SIZES:
        parser.add_argument(f"--{name}", metavar="PATH", help="downloaded if not given")
    parser.add_argument("--only", choices=list(SIZES))
    add_overrides(parser)


def run(options: Namespace) -> None:
    header = "Data", "Model", "Method", "Masked perplexity", "Of unigram's", "Probe", "ms", "Order"
    names = [options.only] if options.only else SIZES
    tables = ((name, rows(name, getattr(options, name), options.overrides)) for name in names)
    print_table(header, ([name, *row] for name, table in tables for row in table))
