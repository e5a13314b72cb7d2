"""Where a new model begins."""

import torch
from torch import Tensor, nn

from convpgds.config.run import RunSettings
from convpgds.features.pretrained_words import pretrained_vectors
from convpgds.features.word_vectors import VECTOR_SIZE, cluster_words, corpus_vectors
from convpgds.kernels.keys import derive
from convpgds.labels.named_themes import start_guided
from convpgds.networks.assembly import Model
from convpgds.text import Corpus
from convpgds.themes.start import start_themes


def start_model(model: Model, settings: RunSettings, corpus: Corpus, key: int) -> Tensor | None:
    """Start the filters at clusters, and the embeddings at the words' vectors.

    With themes they are clusters of documents, whose thetas [J, M] are returned; else of words.
    """
    table = model.encoder.word_table if model.encoder else None
    source, clustered = settings.word_vectors, settings.start == "word_clusters"
    themed = clustered and settings.model.themes > 0
    clustered &= not themed
    size, word_counts = (
        table.embedding_dim if table else VECTOR_SIZE,
        corpus.word_counts(corpus.train),
    )
    vectors = homes = None
    if source not in (None, "corpus"):
        vectors = pretrained_vectors(source, corpus.codebook.words, size)
    elif clustered or (source and table):
        vectors = corpus_vectors(corpus, size)
    if vectors is not None and clustered:
        n_filters = settings.model.filters
        homes = torch.from_numpy(cluster_words(vectors, word_counts, n_filters, key)).long()
    if vectors is not None and source and table:
        _load_vectors(table, torch.from_numpy(vectors).float())
    if themed and settings.guided_themes(corpus.codebook.classes):
        return start_guided(model.globals, settings, corpus, derive(key, "themes"))
    if themed:
        return start_themes(model.globals, corpus, derive(key, "themes"), settings.sentence_encoder)
    model.globals.start_filters(torch.from_numpy(word_counts), homes, derive(key, "filters"))
    return None


@torch.no_grad()
def _load_vectors(table: nn.Embedding, vectors: Tensor) -> None:
    found = vectors.any(1)
    table.weight[found, : vectors.shape[1]] = vectors[found]
