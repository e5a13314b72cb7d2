"""Which vectors a run learns from, if any."""

import logging
import os

import numpy as np

from convpgds.config.request import Request
from convpgds.errors import UserError
from convpgds.features.model_files import Unavailable
from convpgds.features.pieces import mostly_long
from convpgds.features.provenance import Provenance
from convpgds.features.source import WORDS_ALONE, Source, encoding_device
from convpgds.features.vectoriser import Choice
from convpgds.text import Corpus
from convpgds.text.batches import labelled_part
from convpgds.training.planning import blends

AUTO = "CONVPGDS_SENTENCE_ENCODER"  # what `auto` stands for here: a name, a folder or null
LONG_TEXT, MANY_LABELS = 120, 500  # tokens in the median, and labels a class


def choose_source(
    request: Request,
    corpus: Corpus,
    has_themes: bool,
    encoder: Choice | None = None,
    resumed: Provenance | None = None,
) -> Source:
    """`encoder` stands in for the setting. A resumed run keeps the vectors that it began with."""
    device = encoding_device(request.backend, request.trainer.accelerator)
    choice = request.sentence_encoder if encoder is None else encoder
    if resumed is not None:
        is_given = encoder is not None or "sentence_encoder" in request.given
        return Source.reopened(resumed, choice if is_given else "auto", device)
    is_auto = isinstance(choice, str) and choice == "auto"
    is_named, column = choice is not None and not is_auto, request.data.vectors
    if request.start == "random" if has_themes else not blends(request, corpus):
        if is_named or column is not None:
            key = "sentence_encoder" if is_named else "data.vectors"
            fix = "leave out start=random" if has_themes else "give model.themes=N too"
            raise UserError(
                f"{key} informs the themes from their start, or a text classifier; {fix}."
            )
        return WORDS_ALONE
    if column is not None:
        if is_named:
            raise UserError("data.vectors takes the place of a sentence_encoder; give only one.")
        if not corpus.vector_size:
            raise UserError(f"data.vectors={column} needs a table that has that column.")
        return Source(Provenance("column", str(column), size=corpus.vector_size))
    if is_auto and not has_themes and _words_suffice(corpus):
        return Source(Provenance("none", "long texts with many labels gain little by an encoder"))
    if is_auto and (usual := os.environ.get(AUTO)):
        choice = None if usual == "null" else usual
    return WORDS_ALONE if choice is None else _from_encoder(choice, request, corpus, device)


def _words_suffice(corpus: Corpus) -> bool:
    """Long texts take minutes to encode, and many labels teach their words as much."""
    lengths = corpus.token_counts[labelled_part(corpus, corpus.train)]
    many = len(lengths) >= MANY_LABELS * len(corpus.codebook.classes)
    return many and bool(np.median(lengths) > LONG_TEXT)


def _from_encoder(choice: Choice, request: Request, corpus: Corpus, device: str) -> Source:
    several = request.trainer.strategy == "ddp"  # which must not end up with different models
    try:
        return Source.of_encoder(choice, corpus, mostly_long(corpus, corpus.train), device)
    except Unavailable as error:
        if several or choice != "auto":
            raise
        warning = f"the model rests on words alone, which serves short texts poorly. {error}"
        logging.getLogger(__name__).warning(f"Warning: {warning}")
        corpus.warnings.append(warning)
        return Source(Provenance("none", "the sentence encoder could not be fetched"))
