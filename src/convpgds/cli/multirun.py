"""`--multirun`: Hydra's sweep syntax, one run after another, with a summary over seeds."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from convpgds.config import as_typed, load_config, quoted
from convpgds.errors import UserError
from convpgds.storage import write_json


def multirun(
    command: str, run_once: Callable[[list[str]], dict[str, float]], overrides: list[str]
) -> None:
    """Run n goes to `out/n`, and `out/summary.json` groups the runs that differ only in seed."""
    if command not in ("train", "tucker"):
        raise UserError("--multirun is for `convpgds train` and `convpgds tucker`.")
    try:
        parsed = OverridesParser.create().parse_overrides(list(map(as_typed, overrides)))
        jobs = BasicSweeper.split_arguments(parsed, None)[0]
    except HydraException as error:
        raise UserError(f"Bad override: {str(error).splitlines()[0]}") from error
    configs = [load_config(command, job) for job in jobs]  # any mistake shows before any run
    if any(config.get("trainer", {}).get("strategy") == "ddp" for config in configs):
        raise UserError("--multirun cannot use trainer=ddp; launch each run on its own.")
    out = Path(configs[0]["out"]).expanduser()
    if not configs[0]["overwrite"] and (out / "summary.json").exists():
        raise UserError(f"{out} already holds runs. Give another out=, or overwrite=true.")

    groups: dict[str, dict[int, dict[str, float]]] = defaultdict(dict)
    for number, job in enumerate(jobs):
        varied = [item for item in job if not all(item in other for other in jobs)]
        print(f"Run {number}: {' '.join(varied)}")
        metrics = run_once([*job, f"out={quoted(str(out / str(number)))}"])
        groups[" ".join(item for item in varied if not item.startswith("seed="))][number] = metrics
    summary = [_summarise(settings, runs) for settings, runs in groups.items()]
    write_json(out / "summary.json", summary)
    for group in summary:
        print(f"\n{group['settings'] or 'All runs'}: mean and standard deviation")
        for name, mean in group["mean"].items():
            print(f"  {name:<36}{mean:>12.4f} ± {group['standard_deviation'][name]:.4f}")


def _summarise(settings: str, runs: dict[int, dict[str, float]]) -> dict[str, Any]:
    shared = sorted(set.intersection(*map(set, runs.values())))
    values = {name: [run[name] for run in runs.values()] for name in shared}
    return {
        "settings": settings,
        "runs": list(runs),
        "mean": {name: np.mean(each) for name, each in values.items()},
        "standard_deviation": {
            name: np.std(each, ddof=int(len(runs) > 1)) for name, each in values.items()
        },
    }
