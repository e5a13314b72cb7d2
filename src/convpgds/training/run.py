"""Training from a request: read the data, plan, run each chain, and score the result."""

import math
import os
import shlex
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from convpgds.analysis.scorecard import Metrics, evaluate, save_metrics
from convpgds.analysis.theme_scores import stability
from convpgds.config.plan import Plan
from convpgds.config.request import Request
from convpgds.errors import Interrupted
from convpgds.evaluation.diagnostics import effective_sample_size, r_hat
from convpgds.features.vectoriser import Choice
from convpgds.fitted.checkpoint import plan_of, provenance_of, read_checkpoint, save_checkpoint
from convpgds.fitted.predictor import Chain, Predictor
from convpgds.io import progress
from convpgds.io.runs import Places, claim_folder, newest
from convpgds.io.staging import BEST, LAST, METRICS, PROGRESS
from convpgds.kernels.devices import choose_device
from convpgds.labels.seeds import Seeds
from convpgds.labels.supervision import Supervision
from convpgds.networks.assembly import Model, import_modules
from convpgds.text import Codebook, Corpus
from convpgds.training.board import show_result
from convpgds.training.distributed import is_first_process
from convpgds.training.fitting import Fit, Resumed, fit
from convpgds.training.graphed import check_graphable
from convpgds.training.label_route import with_seeds
from convpgds.training.preparation import decide, read_corpus

MIN_DIAGNOSTIC_DRAWS = 16

Say = Callable[[str], None]
Traces = dict[str, list[float]]


class Run(NamedTuple):
    predictor: Predictor
    metrics: Metrics
    corpus: Corpus
    results: Path  # the folder for further files, which join the run's own as it ends


@contextmanager
def running(
    request: Request,
    corpus: Corpus | None = None,
    say: Say | None = print,
    *,
    seeds: Seeds | None = None,
    encoder: Choice | None = None,
    model: Model | None = None,
    results: Collection[str] = (),
) -> Iterator[Run | None]:
    """Train, and hold `request.out` while the block writes the files that `results` names.

    The data, seeds, sentence encoder and start are those that `request` names, unless given.
    With no `say`, doubts about the data are warnings. Only the first process gets a `Run`.
    """
    check_graphable(request, choose_device(request.backend, request.trainer.accelerator))
    import_modules(request.imports)
    resume = Resumed.read(newest(request.resume)) if request.resume else None
    with (
        _claimed(request, resume, results) as places,
        progress.showing_stages(request.shows_stages),
    ):
        seeds = plan_of(resume.content).seed_words if resume else seeds
        corpus, seeds = with_seeds(
            request, read_corpus(request) if corpus is None else corpus, seeds
        )
        if say is None:
            corpus.warn()
        say = say if say and _is_first(request) else lambda _: None
        say(corpus.summary())
        with progress.stage("Planning"):
            resumed = provenance_of(resume.content) if resume else None
            if resume:
                corpus = corpus.skipping_as(Codebook.from_plain(resume.content["codebook"]))
            learned = plan_of(resume.content).also_learned if resume else None
            plan, supervision = decide(request, corpus, seeds, encoder, resumed, learned)
        corpus = supervision.sample.corpus
        say(plan.describe())
        try:
            result = _fit_and_score(plan, supervision, places.progress, say, resume, model)
        except Interrupted as interruption:
            command = _resume_command(request, places.progress / LAST)
            interruption.args = (f"{interruption} Continue with: {command}",)
            raise
        if result is not None:
            save_metrics(places.results, result[1], corpus)
        yield result and Run(*result, corpus, places.results)


def train(
    request: Request, corpus: Corpus | None = None, say: Say | None = print, **given: Any
) -> tuple[Predictor, Metrics] | None:
    """`running`, for a run with no files but its own."""
    with running(request, corpus, say, **given) as run:
        return run and (replace(run.predictor, memory=None), run.metrics)


def _is_first(request: Request) -> bool:
    return request.trainer.strategy != "ddp" or is_first_process()


def _claimed(
    request: Request, resume: Resumed | None, results: Collection[str]
) -> AbstractContextManager[Places]:
    if not _is_first(request):  # the others write nothing
        return nullcontext(Places(request.out, request.out))
    inputs = filter(os.path.isfile, request.files)  # a run may stand in a folder of documents
    names = *PROGRESS, METRICS, *results
    return claim_folder(request.out, names, request.overwrite, inputs, resume and resume.path)


def _fit_and_score(
    plan: Plan,
    supervision: Supervision,
    out: Path,
    say: Say,
    resume: Resumed | None,
    model: Model | None,
) -> tuple[Predictor, Metrics] | None:
    """The first chain is the run's model, and any others only test it."""
    if (first := fit(plan, supervision, out, say, resume=resume, model=model)) is None:
        return None
    corpus = supervision.sample.corpus
    metrics = first.metrics | evaluate(first.predictor, corpus)
    if others := range(1, plan.inference.chains):
        chains = [first, *(_other_chain(plan, supervision, out, say, n) for n in others)]
        if not plan.tolerance:  # chains that stop once settled are too short for these
            metrics |= _diagnostics([chain.traces for chain in chains], say)
        metrics |= stability([chain.predictor for chain in chains], corpus)
        if first.predictor.themes:
            first = first._replace(predictor=_keeping(first.predictor, chains[1:], out / BEST))
    show_result(out, first.predictor, metrics)
    return first.predictor, metrics


def _keeping(predictor: Predictor, others: list[Fit], best: Path) -> Predictor:
    """With the further chains, in its checkpoint too, so that `effects` can ask each of them."""
    chains = [Chain(other.predictor.model, other.predictor.all_themes) for other in others]
    predictor = replace(predictor, chains=chains)
    save_checkpoint(best, predictor, read_checkpoint(best)["progress"])
    return predictor


def _resume_command(request: Request, last: Path) -> str:
    words = ["convpgds", request.COMMAND, f"resume={last}"]
    if request.overwrite:
        words.append("overwrite=true")
    if request.imports:
        words.append(f"imports=[{','.join(request.imports)}]")
    if (trainer := request.trainer).strategy == "ddp":
        sizes = f"trainer.devices={trainer.devices}", f"trainer.num_nodes={trainer.num_nodes}"
        words += ["trainer=ddp", *sizes]
    return shlex.join(words)


def _other_chain(plan: Plan, supervision: Supervision, run: Path, say: Say, chain: int) -> Fit:
    """Run a further chain, from its checkpoint if this run has already made one."""
    out = run / "chains" / str(chain)
    resume = Resumed.read(out / LAST) if (out / LAST).is_file() else None
    say(f"Chain {chain + 1} of {plan.inference.chains}:")
    result = fit(plan, supervision, out, say, chain, resume)
    assert result is not None
    return result


def _diagnostics(traces: list[Traces], say: Say) -> Metrics:
    """R-hat and effective sample size, from the later half of each chain's kept draws."""
    n_draws = min(len(next(iter(trace.values()), ())) for trace in traces)
    if n_draws < MIN_DIAGNOSTIC_DRAWS:
        say(
            f"R-hat needs {MIN_DIAGNOSTIC_DRAWS} draws a chain after burn-in and thinning, and "
            f"there are {n_draws}. Resume with a larger trainer.max_steps."
        )
        return {}
    metrics = {}
    for name in traces[0]:
        draws = np.array([trace[name][n_draws // 2 : n_draws] for trace in traces])
        metrics[f"r_hat/{name}"] = r_hat(draws)
        metrics[f"effective_samples/{name}"] = effective_sample_size(draws)
    return {name: value for name, value in metrics.items() if math.isfinite(value)}
