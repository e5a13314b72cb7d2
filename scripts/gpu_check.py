"""Check the CUDA backend on a real GPU: its tests, compute-sanitizer, and a short benchmark.

Runs from a checkout, with nothing of ours installed, and stops within 8 minutes.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
PYTEST = [sys.executable, "-m", "pytest", "-q", "-m", "gpu"]
WITH_GPU_TESTS = [f"tests/{name}" for name in ("cuda", "inference", "kernels", "model", "training")]
SMALL_CASE = ["tests/cuda/test_kernels.py", "-k", "K200 or tlasgr or cir or elementwise or gru"]


class Stage(NamedTuple):
    name: str
    command: list[str]
    seconds: int  # its share of the 8 minutes
    environment: dict[str, str]


def stages() -> list[Stage]:
    found = [Stage("tests", [*PYTEST, *WITH_GPU_TESTS], 220, {})]
    if sanitizer := shutil.which("compute-sanitizer"):
        options = ["--error-exitcode", "1", "--report-api-errors", "no"]
        # Otherwise an overrun lands in torch's pool, where it is legal.
        separate_tensors = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
        for tool in ("memcheck", "racecheck"):
            command = [sanitizer, "--tool", tool, *options, *PYTEST, *SMALL_CASE]
            found.append(Stage(tool, command, 55, separate_tensors))
    else:
        print("compute-sanitizer is not on PATH, so memory and races go unchecked.")
    benchmark = [sys.executable, "scripts/benchmark.py", "--device", "cuda", "--quick"]
    return [*found, Stage("benchmark", benchmark, 130, {})]


def run(stage: Stage) -> str:
    print(f"\n== {stage.name}", flush=True)
    path = os.pathsep.join(filter(None, [str(ROOT / "src"), os.environ.get("PYTHONPATH")]))
    environment = os.environ | stage.environment | {"PYTHONPATH": path}
    try:
        done = subprocess.run(stage.command, cwd=ROOT, env=environment, timeout=stage.seconds)
    except subprocess.TimeoutExpired:
        return f"FAILED: over {stage.seconds} s"
    return f"FAILED: status {done.returncode}" if done.returncode else "passed"


def main() -> int | str:
    sys.path.insert(0, str(ROOT / "src"))
    from convpgds.errors import UserError
    from convpgds.kernels.cuda.backend import check_available

    try:
        check_available()  # or every test would skip, and seem to pass
    except UserError as error:
        return str(error)
    outcomes = {stage.name: run(stage) for stage in stages()}
    print("", *(f"{name}: {outcome}" for name, outcome in outcomes.items()), sep="\n")
    return int(set(outcomes.values()) != {"passed"})


if __name__ == "__main__":
    sys.exit(main())
