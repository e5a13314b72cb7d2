"""From settings to a Lightning module and its data module, ready for their next step."""

from dataclasses import replace

import numpy as np

from convpgds.analysis.dates import read_dates
from convpgds.config.run import RunSettings
from convpgds.errors import UserError
from convpgds.io import progress
from convpgds.kernels.keys import derive
from convpgds.labels.named_themes import add_seed_prior
from convpgds.networks.assembly import Model, import_modules
from convpgds.text import Corpus, prepare
from convpgds.training.data import TextDataModule
from convpgds.training.distributed import in_turn
from convpgds.training.graphed import GraphedHybrid, check_graphable
from convpgds.training.learner import Learner
from convpgds.training.methods import METHODS
from convpgds.training.objective import balance_classes
from convpgds.training.start import start_model


def read_corpus(settings: RunSettings) -> Corpus:
    with in_turn() if settings.trainer.strategy == "ddp" else progress.stage("reading"):
        corpus = prepare(settings.data, settings.seed)
    if settings.data.time is not None:
        try:
            corpus.warnings += read_dates(corpus.columns[str(settings.data.time)]).notes
        except UserError as error:
            corpus.warnings.append(f"`trends` and `report` cannot use the dates yet: {error}")
    return corpus


def build(
    settings: RunSettings,
    corpus: Corpus,
    model: Model | None = None,
    chain: int = 0,
    start: bool = True,
) -> tuple[Learner, TextDataModule]:
    """Go on from `model`; or from a new one, whose `start` is needless if a checkpoint follows.

    The learner's own settings record the loss and the batch size that were chosen.
    """
    import_modules(settings.imports)
    check_graphable(settings)
    key = derive(settings.seed, "chain", chain)
    settings = replace(settings, loss=replace(settings.loss, name=_choose_loss(settings, corpus)))
    data = TextDataModule(settings, corpus, key)
    settings = replace(settings, data=replace(settings.data.resolved(), batch_size=data.batch_size))

    if settings.loss.halves and np.diff(corpus.document_offsets)[corpus.train].max() < 2:
        raise UserError("loss.halves needs documents of several sentences, and none here has two.")

    start = start and model is None
    if model is None:
        sizes = len(corpus.codebook.words), len(corpus.codebook.classes)
        model = Model.from_settings(settings, *sizes, derive(key, "networks"))
    thetas = start_model(model, settings, corpus, key) if start else None
    if settings.seed_words and settings.model.themes:
        add_seed_prior(model.globals, settings, corpus)
    balance = model.head and balance_classes(corpus, settings.loss.class_weights)
    if start and model.head and balance:
        model.head.start(balance.logits)
    method = GraphedHybrid if settings.cuda_graph else METHODS[settings.inference.method]
    learner = method(settings, corpus, model, key)
    learner.start_thetas = thetas
    if balance:
        learner.class_weights = balance.weights
    return learner, data


def _choose_loss(settings: RunSettings, corpus: Corpus) -> str:
    """The default loss needs two classes to tell apart, and goes without labels otherwise."""
    n_classes = len(corpus.codebook.classes)
    if corpus.labelled[corpus.train].any() and n_classes >= 2:
        return settings.loss.name
    if settings.loss.name == "supervised":
        raise UserError(
            f"loss=supervised needs training labels in two classes, and the data has "
            f"{n_classes}. Check data.label, or use loss=unsupervised."
        )
    return "unsupervised"
