"""Run each main command once, on a small made-up workbook. `make lowest` calls this."""

import shlex
import subprocess
import sys
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

SUBJECTS = ["sea", "law", "art", "oil"]
MONTHS = ["Januar", "März", "Mai", "Oktober"]
COMMANDS = [
    "explore data.path=texts.xlsx data.time=date out=themes",
    "trends ckpt=themes/checkpoints/best.ckpt data.path=texts.xlsx out=t.parquet figure=t.png",
    "train data.path=texts.csv trainer.max_steps=20 out=model",
    "predict ckpt=model/checkpoints/best.ckpt data.path=texts.parquet out=predictions.csv",
    "report ckpt=model/checkpoints/best.ckpt out=report.html",
    "tucker warmup=100 sweeps=40 out=tensor",
]


def documents(n: int = 200) -> pd.DataFrame:
    rng = np.random.default_rng(0)

    def text(subject: str) -> str:
        words = [subject + ending for ending in "abcdefghijklmnop"] + ["the", "of", "and"] * 3
        return ". ".join(" ".join(rng.choice(words, 8)) for _ in range(3))

    labels = np.resize(SUBJECTS, n)
    dates = [f"{row % 28 + 1}. {MONTHS[row % 4]} 2023" for row in range(n)]
    return pd.DataFrame({"text": map(text, labels), "label": labels, "date": dates})


def main() -> None:
    with TemporaryDirectory() as folder:
        table = documents()
        table.to_excel(f"{folder}/texts.xlsx", index=False)
        table.to_csv(f"{folder}/texts.csv", index=False)
        table.to_parquet(f"{folder}/texts.parquet")
        for command in COMMANDS:
            print(f"$ convpgds {command}", flush=True)
            program = [sys.executable, "-m", "convpgds", *shlex.split(command)]
            subprocess.run(program, cwd=folder, check=True)
        predicted = pd.read_csv(f"{folder}/predictions.csv")["label"]
        if (accuracy := predicted.eq(table["label"]).mean()) < 0.9:
            sys.exit(f"Only {accuracy:.0%} of the predictions are right.")
        if pd.read_parquet(f"{folder}/t.parquet")["time"].str[:7].nunique() < len(MONTHS):
            sys.exit("The trends lack a month.")
    print("Every command ran.")


if __name__ == "__main__":
    main()
