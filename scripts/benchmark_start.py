"""How long the commands take to start, beside importing torch.

    python scripts/benchmark_start.py CHECKPOINT

`predict` reads 25 of the demo's reviews, so the checkpoint needs classes. Each figure is the least
wall time of three new processes, after one that warms the caches.
"""

import os
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from convpgds.text import DataSettings, read_documents


def seconds(*arguments: str) -> float:
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # as after `pip install`
    times = []
    for _ in range(4):
        start = time.perf_counter()
        subprocess.check_output([sys.executable, *arguments], env=environment)
        times.append(time.perf_counter() - start)
    return min(times[1:])


def main(checkpoint: str) -> None:
    with TemporaryDirectory() as scratch:
        reviews = islice(read_documents(DataSettings(name="demo")), 25)
        (data := Path(scratch, "reviews.txt")).write_text(
            "".join(f"{review.text}\n" for review in reviews), "utf-8"
        )
        files = f"ckpt={checkpoint}", f"data.path={data}", f"out={scratch}/classes.csv"
        files += ("overwrite=true",)
        for name, arguments in {
            "convpgds --help": ("-m", "convpgds", "--help"),
            "convpgds train --help": ("-m", "convpgds", "train", "--help"),
            "import torch": ("-c", "import torch"),
            "convpgds predict": ("-m", "convpgds", "predict", *files),
        }.items():
            print(f"{name:<24}{seconds(*arguments):6.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
