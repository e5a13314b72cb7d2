"""Where a new model begins."""

import torch
from torch import Tensor, nn

from convpgds.config.plan import Plan
from convpgds.features.pretrained_words import pretrained_vectors
from convpgds.features.word_vectors import VECTOR_SIZE, cluster_words, corpus_vectors
from convpgds.kernels.keys import derive
from convpgds.labels.named_themes import start_named_themes
from convpgds.labels.supervision import Supervision
from convpgds.networks.assembly import Model
from convpgds.themes.start import start_themes


def start_model(model: Model, plan: Plan, supervision: Supervision, key: int) -> Tensor | None:
    """Start the filters at clusters, and the embeddings at the words' vectors.

    With themes they are clusters of documents, whose thetas [J, M] are returned; else of words.
    """
    sample, corpus = supervision.sample, supervision.sample.corpus
    table = model.encoder.word_table if model.encoder else None
    source, size = plan.word_vectors, table.embedding_dim if table else VECTOR_SIZE
    by_words = plan.start == "word_clusters" and not plan.model.themes
    vectors = homes = None
    if source not in (None, "corpus"):
        vectors = pretrained_vectors(source, corpus.codebook.words, size)
    elif by_words or (source and table):
        vectors = corpus_vectors(sample, size)
    if vectors is not None and source and table:
        _load_vectors(table, torch.from_numpy(vectors).float())

    if plan.theme_names:
        return start_named_themes(model, supervision, derive(key, "themes"))
    if plan.start == "word_clusters" and plan.model.themes:
        return start_themes(model, sample, derive(key, "themes"))
    word_counts = corpus.word_counts(corpus.train)
    if vectors is not None and by_words:
        homes = torch.from_numpy(
            cluster_words(vectors, word_counts, plan.model.filters, key)
        ).long()
    model.globals.start_filters(torch.from_numpy(word_counts), homes, derive(key, "filters"))
    return None


@torch.no_grad()
def _load_vectors(table: nn.Embedding, vectors: Tensor) -> None:
    found = vectors.any(1)
    table.weight[found, : vectors.shape[1]] = vectors[found]
