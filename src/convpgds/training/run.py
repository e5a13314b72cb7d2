"""Training from a config: read the data, run each chain, and score the result."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from pytorch_lightning.utilities import rank_zero_only

from convpgds.analysis.diagnostics import effective_sample_size, r_hat
from convpgds.analysis.evaluation import Metrics, evaluate
from convpgds.analysis.predictor import Predictor
from convpgds.config import Config
from convpgds.errors import UserError
from convpgds.inference.settings import InferenceSettings
from convpgds.model.settings import ModelSettings
from convpgds.runs import claim_folder
from convpgds.storage import write_json
from convpgds.text import Corpus, DataSettings, prepare
from convpgds.training.checkpoint import Content, read_checkpoint
from convpgds.training.fitting import fit
from convpgds.training.settings import (
    LossSettings,
    build,
    check_training,
    choose_device,
    import_modules,
)

MIN_DIAGNOSTIC_DRAWS = 8


def train(
    config: Config, corpus: Corpus | None = None, say: Callable[[str], None] = print
) -> tuple[Predictor, Metrics] | None:
    """Write a run to `config["out"]`. With several processes, only the first returns a result."""
    data = check_config(config)
    out, first_process = Path(str(config["out"])).expanduser(), rank_zero_only.rank == 0
    resumed = _resumable(config["resume"])
    if first_process:
        own_folder = resumed is not None and _holds(out, Path(config["resume"]))
        claim_folder(out, overwrite=config["overwrite"], resuming=own_folder)
    if data.path is not None:  # so that the checkpoint finds its data from any folder
        config = config | {
            "data": config["data"] | {"path": str(Path(data.path).expanduser().resolve())}
        }
    if corpus is None:
        corpus = prepare(data, config["seed"])
    if first_process:
        say(corpus.summary())

    result = fit(config, corpus, out, say, resumed=resumed)
    if result is None:
        return None
    metrics = result.metrics | evaluate(result.predictor, corpus)
    traces = [result.traces]
    for chain in range(1, config["inference"]["chains"]):
        folder = out / "chains" / str(chain)
        last = folder / "checkpoints" / "last.ckpt"
        path = str(last) if resumed is not None and last.is_file() else None
        other = fit(config | {"resume": path}, corpus, folder, say, chain, _resumable(path))
        assert other is not None
        traces.append(other.traces)
    if len(traces) > 1:
        metrics |= _diagnostics(traces)
    write_json(out / "metrics.json", metrics)
    return result.predictor, metrics


def check_config(config: Config) -> DataSettings:
    """Refuse bad settings before any slow work."""
    for kind, group in (
        (ModelSettings, "model"),
        (InferenceSettings, "inference"),
        (LossSettings, "loss"),
    ):
        build(kind, config, group)
    check_training(config)
    if config["inference"]["chains"] > 1 and config["trainer"]["strategy"] == "ddp":
        raise UserError("Several chains run one after another; they cannot use trainer=ddp.")
    choose_device(config["backend"], config["trainer"]["accelerator"])
    import_modules(config["imports"])
    return build(DataSettings, config, "data")


def _holds(out: Path, checkpoint: Path) -> bool:
    return checkpoint.resolve().is_relative_to(out.resolve())


def _resumable(path: str | None) -> Content | None:
    if path is None:
        return None
    content = read_checkpoint(path)
    if content["progress"] is None:
        raise UserError(f"{path} was saved for prediction only, and cannot be resumed.")
    return content


def _diagnostics(traces: list[dict[str, list[float]]]) -> Metrics:
    """R-hat and effective sample size, from the later half of each chain's kept draws."""
    metrics = {}
    for name in traces[0]:
        n_draws = min(len(trace[name]) for trace in traces)
        draws = np.array([trace[name][n_draws // 2 : n_draws] for trace in traces])
        if draws.shape[1] >= MIN_DIAGNOSTIC_DRAWS:
            metrics[f"r_hat/{name}"] = r_hat(draws)
            metrics[f"effective_samples/{name}"] = effective_sample_size(draws)
    return metrics
