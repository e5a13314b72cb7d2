"""What we add to Hydra's `--multirun`: refusals before any run, and a summary over seeds."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from hydra.experimental.callback import Callback

from convpgds.cli.dispatch import run
from convpgds.config.schema import flatten, to_plain
from convpgds.errors import UserError, check_choice
from convpgds.io.runs import claim_files, claim_folder
from convpgds.io.storage import write_json

_RECORD = ".sweep-job.json"  # on disk, since a launcher may run the job on another machine
_EARLIER = ".sweep-earlier.json"  # what a record becomes when a later sweep starts
_SUMMARY, _HYDRAS = "summary.json", "multirun.yaml"
_NO_DDP = "--multirun cannot use trainer=ddp; launch each run on its own."

CLAIM = ExitStack()  # the launch closes it, since Hydra calls no callback after a failure


def run_job(state: Any, command: str, settings: Any) -> float | None:
    """Returns the metric that `+optimized_metric=NAME` names, for a sweeper to optimise."""
    if hasattr(settings, "trainer") and settings.trainer.strategy == "ddp":
        raise UserError(_NO_DDP)
    overrides = list(state.overrides.task)
    print(f"Run {state.job.num}: {' '.join(overrides)}")
    metrics = run(command, settings)
    Path(state.sweep.dir, _SUMMARY).unlink(missing_ok=True)  # an earlier sweep's is now untrue
    values = flatten(to_plain(settings)).values()
    inputs = [each for each in values if isinstance(each, str) and os.path.isfile(each)]  # noqa: PTH113 (Path's raises for a long name)
    write_json(settings.out / _RECORD, [state.job.num, overrides, metrics, inputs])
    if (name := settings.extra.get("optimized_metric")) is not None:
        check_choice("optimized_metric", name, metrics)
    return metrics.get(name)


@contextmanager
def fatal() -> Iterator[None]:
    """Get a refusal past Hydra, which adds to a job's message and only warns of a callback's."""
    try:
        yield
    except UserError as error:
        raise SystemExit(2) from error


class Summary(Callback):
    """`summary.json` groups the runs that differ only in seed."""

    def __init__(self, allowed: bool) -> None:
        self.allowed = allowed

    @fatal()
    def on_multirun_start(self, config: Any, **_: Any) -> None:
        if not self.allowed:
            raise UserError("--multirun is for the commands that fit a model.")
        if any(o.startswith("trainer=") and "ddp" in o for o in config.hydra.overrides.task):
            raise UserError(_NO_DDP)
        self.out = Path(config.hydra.sweep.dir).expanduser()
        config.hydra.sweep.dir = str(self.out).replace("${", "\\${")
        files = [self.out / _SUMMARY, self.out / _HYDRAS]
        CLAIM.enter_context(claim_files(files, config.overwrite))
        if not files[1].exists():
            CLAIM.callback(self._tidy)
        for record in self.out.rglob(_RECORD):
            record.replace(record.with_name(_EARLIER))

    def _tidy(self) -> None:
        """A sweep that ran nothing does not stand in the way of the next."""
        if not any(self.out.rglob(_RECORD)):
            (self.out / _HYDRAS).unlink(missing_ok=True)

    @fatal()
    def on_multirun_end(self, config: Any, **_: Any) -> None:
        jobs = sorted(json.loads(path.read_bytes()) for path in self.out.rglob(_RECORD))
        groups: dict[str, dict[int, dict[str, float]]] = defaultdict(dict)
        for number, overrides, metrics, _inputs in jobs:
            varied = (item for item in overrides if not all(item in job[1] for job in jobs))
            groups[" ".join(o for o in varied if not o.startswith("seed="))][number] = metrics
        summary = [_summarise(settings, runs) for settings, runs in groups.items()]
        for mark in list(self.out.rglob(_EARLIER)):
            folder = mark.parent
            surplus = folder.name.isdigit() and not (folder / _RECORD).exists()
            mark.unlink()
            if surplus and config.overwrite:
                _remove_run(folder, [path for job in jobs for path in job[3]])
        write_json(self.out / _SUMMARY, summary)
        for group in summary:
            print(f"\n{group['settings'] or 'All runs'}: mean and standard deviation")
            for name, mean in group["mean"].items():
                print(f"  {name:<36}{mean:>12.4f} ± {group['standard_deviation'][name]:.4f}")


def _remove_run(folder: Path, inputs: list[str]) -> None:
    """Replace it by nothing. The user's files stay, and so does a run that holds an input."""
    with suppress(UserError), claim_folder(folder, (), overwrite=True, inputs=inputs):
        pass
    for each in (folder / "checkpoints", folder):
        with suppress(OSError):  # unless it is empty
            each.rmdir()


def _summarise(settings: str, runs: dict[int, dict[str, float]]) -> dict[str, Any]:
    shared = sorted(set.intersection(*map(set, runs.values())))
    values = {name: [run[name] for run in runs.values()] for name in shared}
    return {
        "settings": settings,
        "runs": list(runs),
        "mean": {name: fmean(each) for name, each in values.items()},
        "standard_deviation": {n: stdev(each) if each[1:] else 0.0 for n, each in values.items()},
    }
