"""`convpgds train` on generated corpora of 25,000 and 1.1 million documents, from a cold cache."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from common import print_table

from bench.generated import generated_documents
from bench.setting import Setting
from convpgds.storage import cache_folder

YELP_SENTENCES = 9


def run(setting: Setting) -> None:
    header = "Documents", "Tokens a second in training", "Peak resident GB", "Whole run, s"
    print_table(header, (_train(setting, size) for size in (25_000, 1_100_000)))


def _train(setting: Setting, n_documents: int) -> list[str]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with (folder / "reviews.csv").open("w") as file:
            file.write("text,label\n")
            for document in generated_documents(n_documents, YELP_SENTENCES):
                file.write(f"{document.text},{document.labels[0]}\n")
        (folder / "numba").symlink_to(cache_folder().resolve() / "numba")
        command = [sys.executable, "-m", "convpgds", "train", "data=file", "data.path=reviews.csv"]
        command += ["out=run", "data.batch_size=25", f"trainer.accelerator={setting.device}"]
        command += ["trainer.max_steps=100", "evaluation.baseline=false", "data.test_documents=500"]
        started, environment = time.perf_counter(), os.environ | {"CONVPGDS_CACHE": scratch}
        process = psutil.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        peak = _peak_memory(process)
        seconds = time.perf_counter() - started
        speed = json.loads((folder / "run/metrics.json").read_text())["train/tokens_per_second"]
    return [f"{n_documents:,}", f"{speed:,.0f}", f"{peak / 1e9:.2f}", f"{seconds:.0f}"]


def _peak_memory(process: psutil.Popen) -> int:
    """Resident bytes of the process and its workers together, sampled until it ends."""
    peak = 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.2)
    return peak
