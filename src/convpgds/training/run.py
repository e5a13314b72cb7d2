"""Training from settings: read the data, run each chain, and score the result."""

import math
import os
import shlex
from collections.abc import Callable, Collection
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np

from convpgds.analysis.scorecard import Metrics, evaluate, save_metrics
from convpgds.analysis.theme_scores import stability
from convpgds.config.run import RunSettings
from convpgds.errors import Interrupted, UserError
from convpgds.evaluation.diagnostics import effective_sample_size, r_hat
from convpgds.fitted.checkpoint import Content, read_checkpoint
from convpgds.fitted.predictor import Predictor
from convpgds.io import progress
from convpgds.io.runs import Places, claim_folder, newest
from convpgds.io.staging import LAST, METRICS, PROGRESS
from convpgds.kernels.devices import choose_device
from convpgds.networks.assembly import Model, import_modules
from convpgds.text import Corpus
from convpgds.training.board import show_result
from convpgds.training.distributed import is_first_process
from convpgds.training.fitting import Fit, fit
from convpgds.training.graphed import check_graphable
from convpgds.training.label_route import with_seeds
from convpgds.training.planning import plan
from convpgds.training.preparation import read_corpus

MIN_DIAGNOSTIC_DRAWS = 16

Say = Callable[[str], None]
Traces = dict[str, list[float]]


def train(
    settings: RunSettings,
    corpus: Corpus | None = None,
    say: Say = print,
    model: Model | None = None,
    then: Callable[[Path, Predictor, Metrics, Corpus], None] | None = None,
    results: Collection[str] = (),
) -> tuple[Predictor, Metrics] | None:
    """Write a run to `settings.out`, from the data and the start that they name, unless given.

    `then` writes the files `results` to the folder that it is given. Of several processes, the
    first gets a result.
    """
    device = choose_device(settings.backend, settings.trainer.accelerator)
    check_graphable(settings, device)  # refusals before slow work
    import_modules(settings.imports)
    settings = replace(settings, resume=settings.resume and newest(settings.resume))
    out, resumed = settings.out, _resumable(settings.resume)
    inputs = filter(os.path.isfile, settings.files)  # a run may stand in a folder of documents
    first = settings.trainer.strategy != "ddp" or is_first_process()
    names = *PROGRESS, METRICS, *results
    claim = claim_folder(out, names, settings.overwrite, inputs, settings.resume)
    claimed = claim if first else nullcontext(Places(out, out))  # the others write nothing
    with claimed as places, progress.counting_down(settings.counts_down):
        folder = places.progress
        corpus = read_corpus(settings) if corpus is None else corpus
        settings, corpus = with_seeds(settings, corpus)
        say = say if first else lambda _: None
        say(corpus.summary())
        settings = plan(settings, corpus, say) if model is None else settings
        try:
            result = fit(settings, corpus, say, model, resumed=resumed, out=folder)
            if result is None:
                return None
            metrics = result.metrics | evaluate(result.predictor, corpus)
            others = range(1, settings.inference.chains)
            chains = [result, *(_other_chain(settings, corpus, say, n, folder) for n in others)]
        except Interrupted as interruption:
            command = _resume_command(settings, folder / LAST)
            interruption.args = (f"{interruption} Continue with: {command}",)
            raise
        if len(chains) > 1:
            if not settings.tolerance:  # chains that stop once settled are too short for these
                metrics |= _diagnostics([chain.traces for chain in chains], say)
            metrics |= stability([chain.predictor for chain in chains], corpus)
        show_result(replace(settings, out=folder), result.predictor, metrics)
        save_metrics(places.results, metrics, corpus)
        if then is not None:
            then(places.results, result.predictor, metrics, corpus)
    return replace(result.predictor, memory=None), metrics


def _resumable(path: Path | None) -> Content | None:
    content = read_checkpoint(path) if path else None
    if content is not None and content["progress"] is None:
        raise UserError(
            f"{path} was saved for prediction only, and cannot be resumed; give a run's last.ckpt."
        )
    return content


def _resume_command(settings: RunSettings, last: Path) -> str:
    words = ["convpgds", settings.COMMAND, f"resume={last}"]
    if settings.overwrite:
        words.append("overwrite=true")
    if settings.imports:
        words.append(f"imports=[{','.join(settings.imports)}]")
    if (trainer := settings.trainer).strategy == "ddp":
        sizes = f"trainer.devices={trainer.devices}", f"trainer.num_nodes={trainer.num_nodes}"
        words += ["trainer=ddp", *sizes]
    return shlex.join(words)


def _other_chain(settings: RunSettings, corpus: Corpus, say: Say, chain: int, run: Path) -> Fit:
    """Run a further chain, from its checkpoint if this run has already made one."""
    own = Path("chains", str(chain))
    last = run / own / LAST
    settings = replace(settings, out=settings.out / own, resume=last if last.is_file() else None)
    say(f"Chain {chain + 1} of {settings.inference.chains}:")
    resumed = _resumable(settings.resume)
    result = fit(settings, corpus, say, chain=chain, resumed=resumed, out=run / own)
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
