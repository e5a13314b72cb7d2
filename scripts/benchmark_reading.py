"""How reading grows with ten times the input, and what a refusal past each limit costs.

    python scripts/benchmark_reading.py [DOCUMENTS]

Each file is prepared by a new process with an empty cache. Times are CPU seconds without imports,
and memory is the process's peak. Linux only.
"""

import gzip
import os
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

WORDS_IN_A_SENTENCE, SENTENCES = 20, 5
BLOCK = b"a" * 1_000_000

PREPARE = """
import re, sys, time
import openpyxl, pyarrow.parquet
from convpgds import UserError
from convpgds.text import DataSettings, prepare

start = time.process_time()
try:
    outcome = prepare(DataSettings(path=sys.argv[1], workers=1), 0).account().counts["rows"]
except UserError as error:
    outcome = str(error).replace(sys.argv[1], "refused:")[:60]
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(time.process_time() - start, int(peak) / 1000, outcome)
"""


def cost(path: Path) -> tuple[float, float, str]:
    """CPU seconds, peak megabytes, and the number of rows or the refusal."""
    with TemporaryDirectory() as cache:
        command = [sys.executable, "-c", PREPARE, str(path)]
        printed = subprocess.check_output(command, env=os.environ | {"CONVPGDS_CACHE": cache})
    seconds, megabytes, outcome = printed.decode().strip().split(" ", 2)
    return float(seconds), float(megabytes), outcome


def usual_files(folder: Path, n_documents: int) -> Iterator[Path]:
    random = np.random.default_rng(0)
    words = np.array([f"w{number}" for number in range(30_000)], object)
    drawn = words[random.zipf(1.2, (n_documents, SENTENCES, WORDS_IN_A_SENTENCE)) % len(words)]
    texts = [". ".join(map(" ".join, sentences)) for sentences in drawn]
    table = pd.DataFrame({"text": texts, "label": random.integers(5, size=n_documents)})
    for name, write in {
        "a.csv": table.to_csv,
        "a.jsonl.gz": lambda path: table.to_json(path, orient="records", lines=True),
        "a.parquet": table.to_parquet,
        "a.xlsx": table.to_excel,
    }.items():
        write(path := folder / f"{n_documents}{name}")
        yield path


def hostile_files(folder: Path) -> Iterator[Path]:
    for name, block, n_blocks in [
        ("one_line_of_1_GB.csv.gz", BLOCK, 1_000),
        ("short_lines_of_1_GB.txt.gz", b"a b\n" * 250_000, 1_000),
        ("blank_lines_20_million.txt.gz", b"\n" * 1_000_000, 20),
        ("columns_40_million.csv.gz", b"," * 1_000_000, 40),
        ("nested_1_million.jsonl.gz", b"[" * 1_000_000, 1),
    ]:
        (folder / name).write_bytes(gzip.compress(block) * n_blocks)
        yield folder / name
    path = folder / "unpacks_to_800_MB.xlsx"
    archive = zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED)
    with archive, archive.open("xl/sharedStrings.xml", "w") as part:
        part.writelines([BLOCK] * 800)
    yield path


def main(n_documents: int = 10_000) -> None:
    with TemporaryDirectory() as scratch:
        sizes = (usual_files(Path(scratch), n) for n in (n_documents, 10 * n_documents))
        for paths in zip(*sizes, strict=True):
            (seconds, megabytes, _), (more_seconds, more_megabytes, rows) = map(cost, paths)
            print(
                f"{''.join(paths[0].suffixes):<10} {rows} rows: {more_seconds / seconds:.1f} times "
                f"the time; {megabytes:.0f} MB, then {more_megabytes:.0f} MB"
            )
        for path in hostile_files(Path(scratch)):
            seconds, megabytes, outcome = cost(path)
            print(f"{path.name:<32}{seconds:5.1f} s{megabytes:6.0f} MB  {outcome}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
