"""From a request to a plan, and from that to a Lightning module and its data module."""

from collections.abc import Sequence

from convpgds.analysis.dates import read_times
from convpgds.config.plan import Plan
from convpgds.config.request import Request
from convpgds.errors import UserError
from convpgds.features.provenance import Provenance
from convpgds.features.sample import Sample
from convpgds.features.vectoriser import Choice
from convpgds.io import progress
from convpgds.kernels.keys import derive
from convpgds.labels.named_themes import add_seed_prior
from convpgds.labels.seeds import Seeds, find_seeds
from convpgds.labels.supervision import Supervision
from convpgds.networks.assembly import Model, import_modules
from convpgds.text import Corpus, prepare
from convpgds.text.batches import taught_rows
from convpgds.training.data import TextDataModule
from convpgds.training.distributed import in_turn
from convpgds.training.encoder_choice import choose_source
from convpgds.training.graphed import GraphedHybrid, check_graphable
from convpgds.training.label_route import parts_to_learn, ties_themes, with_seeds
from convpgds.training.learner import Learner
from convpgds.training.methods import METHODS
from convpgds.training.objective import balance_classes
from convpgds.training.planning import as_read, make_plan
from convpgds.training.start import start_model

HOLDERS_A_SEED = 20  # documents that join the sample, so that it lacks no rare seed


def read_corpus(request: Request) -> Corpus:
    several = request.trainer.strategy == "ddp"
    with in_turn() if several else progress.stage("Reading the documents"):
        corpus = prepare(request.data, request.seed)
    if request.data.time is not None:
        order = getattr(request, "date_order", None)  # of `explore`'s report
        try:
            dates = corpus.columns[str(request.data.time)]
            corpus.warnings += [f"for trends: {note}" for note in read_times(dates, order).notes]
        except UserError as error:
            corpus.warnings.append(f"`trends` and `report` cannot use the dates yet: {error}")
    return corpus


def decide(
    request: Request,
    corpus: Corpus,
    seeds: Seeds,
    encoder: Choice | None = None,
    resumed: Provenance | None = None,
    also_learned: Sequence[str] | None = None,
) -> tuple[Plan, Supervision]:
    """The plan, and the sample that it rests on, from what `with_seeds` gives.

    `encoder` and `resumed` are as `choose_source` takes them. A resumed run keeps `also_learned`.
    """
    tied = ties_themes(request, corpus, set(seeds))
    corpus = as_read(request, corpus, seeds, tied)
    found = find_seeds(seeds, corpus)
    also = [corpus.distinct(seed.documents)[0][:HOLDERS_A_SEED] for seed in found]
    learned: tuple[str, ...] = ()
    if tied:
        learned = parts_to_learn(request, corpus) if also_learned is None else tuple(also_learned)
        also.append(taught_rows(corpus, ("train", *learned)))
    has_themes = bool(tied or seeds or request.model.themes)
    source = choose_source(request, corpus, has_themes, encoder, resumed)
    sample, balanced = Sample.of_training(corpus, also, source), bool(request.loss.class_weights)
    supervision = Supervision(sample, found, tied, seeds, learned, balanced)
    return make_plan(request, supervision, seeds), supervision


def plan_run(request: Request, corpus: Corpus) -> tuple[Plan, Supervision]:
    """`decide`, for a caller that has nothing to say of the seeds first."""
    return decide(request, *with_seeds(request, corpus))


def build(
    plan: Plan,
    supervision: Supervision,
    chain: int = 0,
    model: Model | None = None,
    start: bool = True,
) -> tuple[Learner, TextDataModule]:
    """Go on from `model`; or from a new one, whose `start` is needless if a checkpoint follows."""
    import_modules(plan.imports)
    check_graphable(plan)
    corpus, key = supervision.sample.corpus, derive(plan.seed, "chain", chain)
    start = start and model is None
    if model is None:
        sizes = len(corpus.codebook.words), len(corpus.codebook.classes)
        model = Model.from_plan(plan, *sizes, derive(key, "networks"))
    thetas = start_model(model, plan, supervision, key) if start else None
    if supervision.seeds:
        add_seed_prior(model.globals, supervision)
    balance = model.head and balance_classes(corpus, plan.loss.class_weights)
    if start and model.head and balance:
        model.head.start(balance.logits)
    method = GraphedHybrid if plan.cuda_graph else METHODS[plan.inference.method]
    learner = method(plan, supervision, model, key)
    learner.start_thetas = thetas
    if balance:
        learner.class_weights = balance.weights
    return learner, TextDataModule(plan, supervision.sample, key)
