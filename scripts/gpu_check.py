"""Check the CUDA backend on a real GPU, within 10 minutes: tests, sanitisers and benchmarks.

Runs from a checkout, with nothing of ours installed. Writes results.md and log.txt.
"""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
SECONDS, SECONDS_FOR_CHECKS = 570, 270

PYTEST = [sys.executable, "-m", "pytest", "-q", "-m", "gpu", "--color=no", "--tb=short"]
SMALL_CASES = "K200 or M7 or M40 or tlasgr or cir or elementwise or gru or scan"  # M is themes
SUMMARIES = re.compile(r"^(\d+ \w+.*) in \d+\.\d+s.*$|^=+ \w+ SUMMARY: (.*)$", re.MULTILINE)
PASSED, NOT_RUN = "passed", "not run"


class Stage(NamedTuple):
    name: str
    command: list[str]
    environment: dict[str, str]


class Result(NamedTuple):
    name: str
    outcome: str
    seconds: float = 0.0
    output: str = ""


def checks() -> list[Stage]:
    """These run side by side. A spoilt capture can end its process, so the graph has its own."""
    few_threads = {"OMP_NUM_THREADS": "2", "NUMBA_NUM_THREADS": "2"}
    own = {name: f"tests/cuda/test_{name}.py" for name in ("kernels", "graph")}
    tests = {name: [path] for name, path in own.items()} | {
        "samplers": ["tests/inference", "tests/kernels", "tests/model"],
        "encoder": ["tests/features"],
        "training": ["tests/cuda", "tests/training", *(f"--ignore={x}" for x in own.values())],
    }
    stages = [Stage(name, [*PYTEST, *paths], few_threads) for name, paths in tests.items()]
    # Otherwise an overrun lands in torch's pool, where it is legal.
    separate_tensors = few_threads | {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    for tool in ("memcheck", "racecheck"):
        options = ["--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no"]
        command = ["compute-sanitizer", *options, *PYTEST, own["kernels"], "-k", SMALL_CASES]
        stages.append(Stage(tool, command, separate_tensors))
    return stages


def benchmarks() -> list[Stage]:
    """Each has the machine to itself."""
    sections = [sys.executable, "scripts/benchmark.py", "--device", "cuda", "--quick", "--sections"]
    return [
        Stage("speed", [sys.executable, "scripts/benchmark_gpu.py"], {}),
        Stage("benchmark", [*sections, "steps", "kernels", "growth"], {}),
        Stage("explore", [*sections, "explore-scale"], {}),
        Stage("scale", [*sections, "scale"], {}),
    ]


def run(stage: Stage, deadline: float, interrupted: Event) -> Result:
    if not shutil.which(stage.command[0]):
        return Result(stage.name, f"{NOT_RUN}: {stage.command[0]} is not on PATH")
    path = os.pathsep.join(filter(None, [str(ROOT / "src"), os.environ.get("PYTHONPATH")]))
    environment = os.environ | stage.environment | {"PYTHONPATH": path, "PYTHONUNBUFFERED": "1"}
    environment["HF_HUB_OFFLINE"] = "1"
    started = time.monotonic()
    with TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        options = {"stdout": log, "stderr": log, "start_new_session": True}
        process = subprocess.Popen(stage.command, cwd=ROOT, env=environment, **options)
        while (status := process.poll()) is None and time.monotonic() < deadline:
            if interrupted.wait(0.05):
                break
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # with its children, which may hold the GPU
        process.wait()
        log.seek(0)
        output = log.read()
    print(f"{stage.name}: {(outcome := outcome_of(status, output))}", flush=True)
    return Result(stage.name, outcome, time.monotonic() - started, output)


def outcome_of(status: int | None, output: str) -> str:
    """A skipped test and a race that is only a warning both leave a status of 0."""
    if status is None:
        return "FAILED: out of time"
    summaries = ["".join(groups) for groups in SUMMARIES.findall(output)]
    summary = re.sub(r", \d+ (deselected|warnings?)\b(?!\))", "", "; ".join(summaries))
    failed = status or re.search(r"\b[1-9]\d* (skipped|hazard)", summary)
    detail = summary or (status and f"status {status}")
    return ("FAILED" if failed else PASSED) + (f": {detail}" if detail else "")


def report(machine: str, results: Sequence[Result]) -> str:
    """Markdown: each stage's outcome, and then the tables that the stages printed."""
    rows = [f"| {each.name} | {each.outcome} | {each.seconds:.0f} |" for each in results]
    outcomes = "\n".join(["| Stage | Outcome | Seconds |", "|---|---|--:|", *rows]) + "\n"
    tables = [re.findall(r"^\|.*\n\|-.*\n(?:\|.*\n)*", each.output, re.M) for each in results]
    return "\n".join([f"{machine}\n", outcomes, *(table for each in tables for table in each)])


def run_all(
    together: Sequence[Stage], alone: Sequence[Stage], machine: str, out: Path, started: float
) -> list[Result]:
    """The files are written after every stage, in case this process is itself stopped."""
    results: list[Result] = []
    rounds = [(together, SECONDS_FOR_CHECKS), *(([stage], SECONDS) for stage in alone)]
    out.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(together) + 1) as pool:
        interrupted = Event()
        try:
            for stages, seconds in rounds:
                for job in [pool.submit(run, s, started + seconds, interrupted) for s in stages]:
                    results.append(job.result())
                    logs = (f"== {each.name}\n{each.output}\n" for each in results)
                    (out / "log.txt").write_text("".join(logs), "utf-8")
                    (out / "results.md").write_text(report(machine, results), "utf-8")
        finally:
            interrupted.set()
    return results


def main() -> int | str:
    started, names = time.monotonic(), [stage.name for stage in (*checks(), *benchmarks())]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "runs" / "gpu-check")
    parser.add_argument("--stages", nargs="+", choices=names, default=names)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the stages end too

    sys.path.insert(0, str(ROOT / "src"))
    import torch

    from convpgds.errors import UserError
    from convpgds.kernels.cuda.backend import check_available

    try:
        check_available()
    except UserError as error:
        return str(error)
    machine = f"{torch.cuda.get_device_name()}, torch {torch.__version__}, {os.cpu_count()} CPUs."
    chosen = ([s for s in part if s.name in options.stages] for part in (checks(), benchmarks()))
    results = run_all(*chosen, machine, options.out, started)
    failures = [each for each in results if not each.outcome.startswith((PASSED, NOT_RUN))]
    for each in failures:
        print(f"\n== The end of {each.name}'s output\n{each.output[-1500:]}")
    print(f"\n{report(machine, results)}\nThis and the whole log are in {options.out}.")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
