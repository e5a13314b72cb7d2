"""From a config and a corpus to a learner that is ready for its next step."""

from copy import deepcopy

import numpy as np
import torch
from torch import nn

from convpgds.config import Config
from convpgds.errors import UserError
from convpgds.initialise.pretrained import pretrained_vectors
from convpgds.initialise.teacher import guess_labels
from convpgds.initialise.word_vectors import cluster_words, corpus_vectors
from convpgds.kernels.keys import derive
from convpgds.networks.assembly import Model
from convpgds.predict.checkpoint import Content
from convpgds.text import Corpus
from convpgds.text.batches import labelled_part
from convpgds.training.modules import LEARNERS, Learner
from convpgds.training.objective import base_logits, class_weights
from convpgds.training.settings import choose_loss, default_batch_size
from convpgds.training.stream import Stream

VECTOR_SIZE = 128
MAX_GIBBS_TOKENS = 50_000_000


def build_learner(
    config: Config,
    corpus: Corpus,
    world_size: int = 1,
    chain: int = 0,
    resumed: Content | None = None,
) -> Learner:
    """The learner's own `config` records the loss and the batch size that were chosen."""
    config, key = deepcopy(config), derive(config["seed"], "chain", chain)
    config["loss"]["name"] = choose_loss(config["loss"]["name"], corpus)
    if resumed is not None:
        _check_resumable(config, corpus, resumed)
    torch.manual_seed(derive(key, "networks"))
    model = Model.from_config(config, len(corpus.codebook.words), len(corpus.codebook.classes))
    stream = _build_stream(config, corpus, model, key, world_size)
    if resumed is None:
        _start(model, config, corpus, stream.word_counts, key)
        if model.head is not None:
            weights = class_weights(corpus, config["loss"]["class_weights"])
            model.head.start(base_logits(corpus, weights))
    learner = LEARNERS[config["inference"]["method"]](config, model, stream, key)
    if resumed is not None:
        learner.set_progress(resumed["progress"], resumed["model"])
    return learner


def _check_resumable(config: Config, corpus: Corpus, resumed: Content) -> None:
    if resumed["fingerprint"] != corpus.fingerprint:
        raise UserError("Cannot resume: the data or its split differs from the checkpoint's.")
    stored = resumed["config"]
    fixed = [("model", key) for key in ("directions", "filters", "width", "anchor")]
    fixed += [("inference", "method"), ("inference", "simplex_step"), ("loss", "name")]
    fixed += [(group, key) for group in ("encoder", "head") for key in stored[group]]
    for group, key in fixed:
        if config[group].get(key) != stored[group][key]:
            raise UserError(
                f"Cannot resume with {group}.{key}={config[group].get(key)}: the checkpoint has "
                f"{stored[group][key]}."
            )


def _build_stream(
    config: Config, corpus: Corpus, model: Model, key: int, world_size: int
) -> Stream:
    loss, data, indices = config["loss"], config["data"], corpus.train
    if loss["name"] == "supervised":
        indices = labelled_part(corpus, indices)
    if len(indices) < world_size:
        raise UserError(f"{world_size} processes need as many documents; there are {len(indices)}.")
    method, n_tokens = config["inference"]["method"], corpus.token_counts[indices].sum()
    if method == "gibbs" and n_tokens > MAX_GIBBS_TOKENS:
        raise UserError(
            f"inference=gibbs holds every token in memory, up to {MAX_GIBBS_TOKENS:,}, and there "
            f"are {n_tokens:,}. Use inference=sgmcmc, or lower data.documents."
        )
    if data["batch_size"] is None:
        data["batch_size"] = default_batch_size(method, corpus.token_counts[indices])
    stream = Stream(corpus, indices, data["batch_size"], key, world_size, model.head is not None)
    if stream.labelled is not None and loss["self_training"]:
        stream.guesses, stream.guess_weight = guess_labels(corpus), loss["self_training"]
    return stream


def _start(model: Model, config: Config, corpus: Corpus, word_counts: np.ndarray, key: int) -> None:
    """Start the filters at clusters of related words, and the embeddings at the words' vectors."""
    table = model.encoder.word_table if model.encoder else None
    source, clustered, homes = config["word_vectors"], config["start"] == "word_clusters", None
    size = table.embedding_dim if table else VECTOR_SIZE
    vectors = None
    if source not in (None, "corpus"):
        vectors = pretrained_vectors(str(source), corpus.codebook.words, size)
    elif clustered or (source and table):
        vectors = corpus_vectors(corpus, size)
    if vectors is not None and clustered:
        n_filters = model.globals.settings.filters
        homes = torch.from_numpy(cluster_words(vectors, word_counts, n_filters, key)).long()
    if vectors is not None and source and table:
        _load_vectors(table, torch.from_numpy(vectors).float())
    model.globals.start_filters(torch.from_numpy(word_counts), homes, derive(key, "filters"))


@torch.no_grad()
def _load_vectors(table: nn.Embedding, vectors: torch.Tensor) -> None:
    found = vectors.any(1)
    table.weight[found, : vectors.shape[1]] = vectors[found]
