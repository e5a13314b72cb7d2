"""What commands that take a checkpoint share: opening it, and choosing the data to go with it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import TypeVar

from convpgds.analysis.held_out import is_training_corpus
from convpgds.cli.columns import OF_A_ROW, new_data
from convpgds.cli.display import warn
from convpgds.cli.settings import Evaluate, WithCheckpoint, WithData
from convpgds.config.schema import Config
from convpgds.errors import UserError
from convpgds.fitted.checkpoint import read_checkpoint, to_predictor
from convpgds.fitted.predictor import Predictor
from convpgds.io.runs import claim_files
from convpgds.kernels.devices import choose_device
from convpgds.networks.assembly import import_modules
from convpgds.text import Corpus, Tokenizer, prepare
from convpgds.text.settings import FILE_FORMAT, FILE_LAYOUT

_OF_TRAINING = (*(f.name for f in fields(Tokenizer)), "vocabulary_size", "min_count", "batch_size")
_OF_SCORING = ("part", "perplexity_tokens", "baseline")

Settings = TypeVar("Settings", bound=WithCheckpoint)


def with_predictor(run: Callable[[Settings, Predictor], None]) -> Callable[[Settings], None]:
    """Give a command its checkpoint, and hold the claim on `settings.outputs` while it runs."""

    def claimed(settings: Settings) -> None:
        predictor = open_predictor(settings)
        with claim_files(settings.outputs, settings.overwrite, inputs_of(settings, predictor)):
            run(settings, predictor)

    return claimed


def inputs_of(settings: WithCheckpoint, predictor: Predictor) -> list[Path | str | None]:
    """What no output may replace: the checkpoint, its training data, and what else is read."""
    given = settings.named("data").get("path"), getattr(settings, "edits", None)
    return [settings.ckpt, *predictor.plan.files, *given]


def open_predictor(settings: WithCheckpoint) -> Predictor:
    """The checkpoint, with the evaluation settings that the user gave."""
    backend = getattr(settings, "backend", "cpu")
    device = choose_device(backend)
    import_modules(settings.imports)
    predictor = to_predictor(read_checkpoint(settings.ckpt), None, backend, device)
    refuse_unused(settings, predictor, "data", _OF_TRAINING, "the checkpoint decides the tokens")
    if not isinstance(settings, Evaluate):
        refuse_unused(settings, predictor, "evaluation", _OF_SCORING, "nothing is scored")
    if predictor.source.provenance.source != "column":
        refuse_unused(settings, predictor, "data", ["vectors"], "the model learned from no column")
    predictor = predictor.encoding_with(getattr(settings, "sentence_encoder", "auto"))
    return predictor.evaluating(**settings.named("evaluation"))


def refuse_unused(
    settings: WithCheckpoint, predictor: Predictor, group: str, keys: Sequence[str], reason: str
) -> None:
    """Repeating training's value is harmless. Any other would be silently ignored."""
    for key, value in settings.named(group).items():
        if key in keys and value != getattr(getattr(predictor.plan, group), key):
            raise UserError(f"{group}.{key}={value} would have no effect: {reason}.")


def open_corpus(settings: WithData, predictor: Predictor, optional: Sequence[str] = ()) -> Corpus:
    """Training's own corpus and split, even from a file that has moved; or else the new data."""
    stored, named = predictor.plan, settings.named("data")
    reading = {
        key: value for key, value in named.items() if key in ("path", *FILE_FORMAT, *FILE_LAYOUT)
    }

    def as_trained(changes: Config) -> Corpus:
        return prepare(replace(stored.data, **changes), stored.seed, predictor.codebook)

    if "data" not in settings.given and "path" not in named:
        corpus = as_trained(named)
        if not named and corpus.fingerprint != predictor.fingerprint:
            raise UserError(
                f"{stored.data.path or 'The data'} has changed since training, so its test "
                "part is lost. To score every row of a file, give data.path=FILE."
            )
        return corpus
    with suppress(UserError):  # another file need not be readable in training's way
        if "data" not in settings.given or settings.data.name == stored.data.name:
            corpus = as_trained(reading)
            if corpus.fingerprint == predictor.fingerprint:
                return corpus if named == reading else as_trained(named)
    return prepare(new_data(settings, predictor, optional), stored.seed, predictor.codebook)


def corpus_if_any(
    settings: WithData, predictor: Predictor, optional: Sequence[str] = OF_A_ROW
) -> Corpus | None:
    """The data that the user named; or else training's, unless that has gone or changed."""
    try:
        return open_corpus(settings, predictor, optional)
    except UserError as error:
        if "data" in settings.given or settings.named("data"):
            raise
        warn(f"Going without documents, since the training data cannot be used: {error}")
        return None


def with_own_probe(settings: WithData, predictor: Predictor, corpus: Corpus) -> Predictor:
    """Sampled features need another probe than the encoder's, and it needs the training data."""
    if "sample" not in settings.named("evaluation") or not predictor.probe:
        return predictor
    if predictor.model.encoder is None or predictor.probe.reads_words:  # nothing changes for it
        return predictor
    stored = predictor.plan
    with suppress(UserError):
        if corpus.fingerprint != predictor.fingerprint:
            corpus = prepare(stored.data, stored.seed, predictor.codebook)
        if is_training_corpus(predictor, corpus):
            from convpgds.training.finishing import with_labelled_probe  # slow to import

            return with_labelled_probe(predictor, corpus)
    warn(
        "The probe was fitted to training's features, and the training data is not at hand "
        "to fit it again, so under another evaluation.sample its results can be too poor."
    )
    return predictor
