"""`convpgds tucker`: a count tensor in, a folder of results out."""

import sys
from dataclasses import replace
from pathlib import Path
from time import monotonic

import pandas as pd

from convpgds.config.overrides import save_config
from convpgds.config.schema import Config, to_plain
from convpgds.errors import Interrupted, UserError, printable
from convpgds.io.runs import claim_folder, newest
from convpgds.io.signals import deferred_signals
from convpgds.io.staging import LAST, METRICS, PROGRESS
from convpgds.io.storage import write_json
from convpgds.io.tables import write_table
from convpgds.report.tucker.page import write_report
from convpgds.report.tucker.wording import answers, short
from convpgds.tucker import export
from convpgds.tucker.board import log_traces
from convpgds.tucker.checkpoint import Fit, load_fit, save_fit
from convpgds.tucker.example import example_table
from convpgds.tucker.projection import project
from convpgds.tucker.reading import read_with
from convpgds.tucker.results import Results
from convpgds.tucker.sampling import run_chains
from convpgds.tucker.scores import heldout_metrics, training_metrics
from convpgds.tucker.settings import FitSettings, TuckerCommand
from convpgds.tucker.start import extend, start_fit

SECONDS_BETWEEN_SAVES = 60
_WRITTEN = (*PROGRESS, *export.TABLES, "projected.csv", "report.html", METRICS)


def run(settings: TuckerCommand) -> dict[str, float]:
    """Fit, write the results to `settings.out` and return the metrics."""
    out, resume = settings.out, settings.resume and newest(settings.resume)
    resumed = _resumed_fit(settings, resume) if resume else None
    source = resumed.source if resumed else settings.data
    inputs = source.path, source.metadata, settings.project, settings.project_metadata
    with claim_folder(out, _WRITTEN, settings.overwrite, inputs, resume) as (progress, folder):
        fit = resumed or _new_fit(settings)
        _sample(fit, progress, settings)

        results = Results.of(fit, training_metrics(fit) | heldout_metrics(fit))
        export.write_tables(folder, fit, results)
        write_report(folder / "report.html", results)
        doubts = [*fit.tensor.warnings, *results.cautions]
        stored = results.metrics | results.tensor.sizes() | ({"warnings": doubts} if doubts else {})
        write_json(folder / METRICS, stored)
        if settings.project:
            sheet = settings.project_metadata or fit.source.metadata
            projected = project(fit, fit.source, settings.project, sheet)
            write_table(folder / "projected.csv", [projected])

    for name, value in results.metrics.items():
        print(f"{name:<36}{value:>12,.6g}")
    for answer in answers(results):
        print(printable(f"{answer.headline} {answer.detail}"))
    for caution in results.cautions:
        print(f"Warning: {caution}", file=sys.stderr)
    print(f"Open {out / 'report.html'}")
    return results.metrics


def _new_fit(settings: TuckerCommand) -> Fit:
    reading = settings.data
    data: str | pd.DataFrame | None = reading.path
    if data is None:
        if reading.modes is not None:
            raise UserError("Give data.path=FILE")
        print("No data.path, so this is the built-in example: a simulated microbiome study.")
        data, sample = example_table(), reading.sample or ("subject", "day")
        modes, group = ("taxon", "subject", "day"), reading.group or "diet"
        reading = replace(reading, modes=modes, sample=sample, group=group)
    tensor = read_with(reading, data, reading.metadata)
    print(f"Read {tensor.describe()}.")
    if tensor.sample and not reading.sample:
        print(printable(f"A sample is one {' and '.join(tensor.sample)}."))
    if tensor.time:
        times = [short(label) for label in tensor.ordered_times().index]
        shown = times if len(times) <= 12 else [*times[:8], "...", *times[-3:]]
        print(f"{short(tensor.time)} runs {', '.join(shown)}.")

    if settings.likelihood == "auto":
        print("Choosing the likelihood.")
    fit = start_fit(tensor, FitSettings(**settings.arguments()))
    fit.source = settings.data
    print(
        f"Fitting a {' x '.join(map(str, fit.prior.core))} core, with {len(fit.heldout_cells):,} "
        f"cells held out, {(fit.heldout_counts > 0).sum():,} of them non-zero."
    )
    print(fit.describe_likelihood())
    names = [printable(mode) for mode in tensor.labels]
    if (taxon := fit.prior.dispersed) is not None:
        print(f"Each {names[taxon]} has its own dispersion.")
        if (subject := fit.prior.subjects) is not None:
            print(f"Each {names[subject]} has its own lasting level of each {names[taxon]}.")
    return fit


def _resumed_fit(settings: TuckerCommand, path: Path) -> Fit:
    """The checkpoint's settings hold. Repeating one is fine; changing one is refused."""
    fit = load_fit(path)
    given, saved = _flat(to_plain(settings)), _flat(_resolved(fit))
    if isinstance(given["core"], int):
        given["core"] = [given["core"]] * len(saved["core"])
    if given["likelihood"] == "auto" and fit.reason:
        given["likelihood"] = saved["likelihood"]
    for name, value in saved.items():
        is_named = name in settings.given or name.partition(".")[0] in settings.given
        if is_named and name not in ("sweeps", "progress") and given[name] != value:
            raise UserError(
                f"{name} is {given[name]!r}, but {path} was fitted with {value!r}. "
                "A resumed run can change only sweeps."
            )
    if "sweeps" in settings.given:
        extend(fit, settings.sweeps)
    return fit


def _sample(fit: Fit, out: Path, settings: TuckerCommand) -> None:
    """Run the chains, saving now and then, when told to stop, and at the end."""
    checkpoint, saved_at, logged = out / LAST, monotonic(), fit.done

    def save() -> None:
        nonlocal saved_at, logged
        save_fit(checkpoint, fit)
        save_config(out / "config.yaml", _resolved(fit))
        log_traces(out / "tensorboard", fit, since=logged)
        saved_at, logged = monotonic(), fit.done

    def after_sweep(fit: Fit) -> None:
        if signals or monotonic() - saved_at > SECONDS_BETWEEN_SAVES:
            save()
        if signals:
            carry_on = f"convpgds tucker resume={checkpoint} out={settings.out}"
            carry_on += " overwrite=true" * settings.overwrite
            raise Interrupted(
                f"Stopped at sweep {fit.done}. Continue with `{carry_on}`.", signals[0]
            )

    with deferred_signals() as signals:
        run_chains(fit, settings.progress, after_sweep)
        save()


def _resolved(fit: Fit) -> Config:
    return {"data": to_plain(fit.source), **to_plain(fit.settings)}


def _flat(config: Config) -> Config:
    flat = {name: value for name, value in config.items() if name != "data"}
    return flat | {f"data.{name}": value for name, value in config["data"].items()}
