"""Training from a config: read the data, run each chain, and score the result."""

import math
import shlex
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import numpy as np
from pytorch_lightning.utilities import rank_zero_only

from convpgds.analysis.scorecard import Metrics, evaluate
from convpgds.config import Config
from convpgds.errors import Interrupted, UserError
from convpgds.evaluation.diagnostics import effective_sample_size, r_hat
from convpgds.inference.settings import InferenceSettings
from convpgds.model.settings import ModelSettings
from convpgds.predict.checkpoint import Content, read_checkpoint
from convpgds.predict.predictor import Predictor
from convpgds.runs import claim_folder
from convpgds.storage import write_json
from convpgds.text import Corpus, DataSettings, prepare
from convpgds.training.distributed import in_turn
from convpgds.training.fitting import continues_in_place, fit
from convpgds.training.settings import (
    LossSettings,
    build,
    check_training,
    choose_device,
    import_modules,
)
from convpgds.training.trainer import check_trainer

MIN_DIAGNOSTIC_DRAWS = 16

Say = Callable[[str], None]
Traces = dict[str, list[float]]


def train(
    config: Config, corpus: Corpus | None = None, say: Say = print
) -> tuple[Predictor, Metrics] | None:
    """Write a run to `config["out"]`. With several processes, only the first returns a result."""
    data, out = check_config(config), Path(str(config["out"])).expanduser()
    several = config["trainer"]["strategy"] == "ddp"
    first_process = not several or rank_zero_only.rank == 0  # type: ignore[attr-defined]
    resumed = _resumable(config["resume"])
    if first_process:
        in_place = continues_in_place(out, config["resume"])
        claim_folder(out, overwrite=config["overwrite"], resuming=in_place)
    if data.path is not None:  # so that the checkpoint finds its data from any folder
        path = str(Path(data.path).expanduser().resolve())
        config = config | {"data": config["data"] | {"path": path}}
    if corpus is None:
        with in_turn() if several else nullcontext():
            corpus = prepare(data, config["seed"])
    if first_process:
        say(corpus.summary())

    try:
        result = fit(config, corpus, out, say, resumed=resumed)
        if result is None:
            return None
        metrics = result.metrics | evaluate(result.predictor, corpus)
        others = range(1, config["inference"]["chains"])
        traces = [_other_chain(config, corpus, out, say, chain) for chain in others]
    except Interrupted as interruption:
        interruption.args = (f"{interruption} Continue with: {_resume_command(config, out)}",)
        raise
    if traces:
        metrics |= _diagnostics([result.traces, *traces], say)
    write_json(out / "metrics.json", metrics)
    return result.predictor, metrics


def check_config(config: Config) -> DataSettings:
    """Refuse bad settings before any slow work."""
    groups = {"model": ModelSettings, "inference": InferenceSettings, "loss": LossSettings}
    for group, kind in groups.items():
        build(kind, config, group)
    check_training(config)
    check_trainer(config)
    choose_device(config["backend"], config["trainer"]["accelerator"])
    import_modules(config["imports"])
    return build(DataSettings, config, "data")


def _resumable(path: str | None) -> Content | None:
    if path is None:
        return None
    content = read_checkpoint(path)
    if content["progress"] is None:
        raise UserError(f"{path} was saved for prediction only, and cannot be resumed.")
    return content


def _resume_command(config: Config, out: Path) -> str:
    words = ["convpgds", "train", f"resume={out / 'checkpoints' / 'last.ckpt'}"]
    if config["imports"]:
        words.append(f"imports=[{','.join(config['imports'])}]")
    if config["trainer"]["strategy"] == "ddp":
        sizes = (f"trainer.{key}={config['trainer'][key]}" for key in ("devices", "num_nodes"))
        words += ["trainer=ddp", *sizes]
    return shlex.join(words)


def _other_chain(config: Config, corpus: Corpus, out: Path, say: Say, chain: int) -> Traces:
    """Run a further chain, from its checkpoint if this run has already made one."""
    folder = out / "chains" / str(chain)
    last = folder / "checkpoints" / "last.ckpt"
    resume = str(last) if last.is_file() else None
    say(f"Chain {chain + 1} of {config['inference']['chains']}:")
    result = fit(config | {"resume": resume}, corpus, folder, say, chain, _resumable(resume))
    assert result is not None
    return result.traces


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
