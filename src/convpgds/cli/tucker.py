"""`convpgds tucker`: a count tensor in, a folder of results out."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic

import pandas as pd
from torch.utils.tensorboard import SummaryWriter

from convpgds.config import Config, load_config, save_config
from convpgds.errors import Interrupted, UserError
from convpgds.runs import claim_folder
from convpgds.storage import write_json
from convpgds.tables import write_table
from convpgds.tucker.chain import TRACED
from convpgds.tucker.checkpoint import Fit
from convpgds.tucker.estimator import HurdleTucker
from convpgds.tucker.example import example_table
from convpgds.tucker.reading import read_tensor
from convpgds.tucker.settings import start_fit

SECONDS_BETWEEN_SAVES = 60
MOST_IMPUTED = 2_000_000
_ABOUT_THE_RUN = ("out", "overwrite", "resume", "progress", "sweeps")


def run(config: Config) -> dict[str, float]:
    """Fit, write the results to `config["out"]` and return the metrics."""
    out = Path(str(config["out"])).expanduser()
    resume = None if config["resume"] is None else Path(str(config["resume"])).expanduser()
    in_place = resume is not None and out.resolve() in resume.resolve().parents[:2]
    claim_folder(out, overwrite=config["overwrite"], resuming=in_place)
    model = _new_model(config) if resume is None else _resumed_model(config, resume)
    model.progress = config["progress"]

    _sample(model, config["sweeps"], out)
    metrics = model.metrics()
    _export(model, out)
    model.report(out / "report.html", metrics)
    write_json(out / "metrics.json", metrics)
    for name, value in metrics.items():
        print(f"{name:<32}{value:>12,.6g}")
    print(f"Open {out / 'report.html'}")
    return metrics


def _new_model(config: Config) -> HurdleTucker:
    reading = dict(config["data"])
    data = reading.pop("path")
    if data is None:
        if reading["modes"] is not None:
            raise UserError("Give data.path=FILE")
        print("No data.path, so this is the built-in example: a simulated microbiome study.")
        data, reading["modes"] = example_table(), ["taxon", "subject", "day"]
        reading["group"] = reading["group"] or "diet"
        reading["sample"] = reading["sample"] or ["subject", "day"]
    tensor = read_tensor(data if isinstance(data, pd.DataFrame) else str(data), **reading)
    print(f"Read {tensor.describe()}.")

    model = HurdleTucker()
    given = {name: config[name] for name in model.get_params() if config[name] is not None}
    fit = model.fit_ = start_fit(tensor, model.set_params(**given).get_params())
    fit.source = config["data"]
    print(
        f"Fitting a {' x '.join(map(str, fit.prior.core))} core, with {len(fit.heldout_cells):,} "
        f"cells held out, {(fit.heldout_counts > 0).sum():,} of them non-zero."
    )
    return model


def _resumed_model(config: Config, path: Path) -> HurdleTucker:
    """The checkpoint's settings hold. Repeating one is fine; changing one is refused."""
    model = HurdleTucker.load(path)
    given, saved = _flat(config), _flat(_resolved(model.fit_))
    if isinstance(given["core"], int):
        given["core"] = [given["core"]] * len(saved["core"])
    for name, default in _flat(load_config("tucker", ["out=."])).items():
        if name not in _ABOUT_THE_RUN and given[name] not in (default, saved.get(name)):
            raise UserError(
                f"{name} is {given[name]!r}, but {path} was fitted with {saved.get(name)!r}. "
                "A resumed run can change only sweeps."
            )
    return model


def _sample(model: HurdleTucker, sweeps: int | None, out: Path) -> None:
    """Run the chains, tracing every sweep, and saving now and then and when told to stop."""
    checkpoint, saved_at = out / "checkpoints" / "last.ckpt", monotonic()

    def save() -> None:
        nonlocal saved_at
        model.save(checkpoint)
        (out / "metrics.json").unlink(missing_ok=True)  # it describes an earlier checkpoint
        save_config(out / "config.yaml", _resolved(model.fit_))
        saved_at = monotonic()

    def after_sweep(fit: Fit) -> None:
        step = len(fit.chains[-1].trace) - 1
        for number, chain in enumerate(fit.chains):
            for name, value in zip(TRACED, chain.trace[step], strict=True):
                writer.add_scalar(f"{name}/chain_{number}", value, step)
        if signals or monotonic() - saved_at > SECONDS_BETWEEN_SAVES:
            save()
        if signals:
            carry_on = f"convpgds tucker resume={checkpoint} out={out}"
            raise Interrupted(
                f"Stopped at sweep {step + 1}. Continue with `{carry_on}`.", signals[0]
            )

    done = len(model.fit_.chains[-1].trace)
    with SummaryWriter(out / "tensorboard", purge_step=done) as writer, _deferred() as signals:
        model.resume(sweeps, callback=after_sweep)
        save()


@contextmanager
def _deferred() -> Iterator[list[int]]:
    """Collect Ctrl-C and SIGTERM in a list, so that a sweep can finish."""
    received: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {n: signal.signal(n, lambda number, _: received.append(number)) for n in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _export(model: HurdleTucker, out: Path) -> None:
    tables = {statistic: model.factors(statistic) for statistic in ("mean", "lower", "upper")}
    tensor, factors = model.fit_.tensor, []
    for mode in tensor.labels:
        long = pd.DataFrame({name: table[mode].unstack() for name, table in tables.items()})
        factors.append(pd.concat({mode: long}).rename_axis(["mode", "component", "label"]))
    write_table(out / "factors.csv", (factor.reset_index() for factor in factors))
    write_table(out / "core.csv", [model.core_entries()])

    missing = tensor.size_of(tensor.missing) - len(model.fit_.heldout_cells)
    if 0 < missing <= MOST_IMPUTED:
        write_table(out / "imputed.csv", [model.impute()])
        return
    (out / "imputed.csv").unlink(missing_ok=True)
    if missing:
        print(f"imputed.csv is left out above {MOST_IMPUTED:,} cells; use HurdleTucker.impute.")


def _resolved(fit: Fit) -> Config:
    return {"data": fit.source, **fit.settings, "core": list(fit.prior.core)}


def _flat(config: Config) -> Config:
    flat = {name: value for name, value in config.items() if name != "data"}
    return flat | {f"data.{name}": value for name, value in config["data"].items()}
