"""What an update with half as many documents again keeps, finds and costs, beside a fresh fit.

    accuracy.py updates ag_news.parquet --themes 4 --absent Sports Business

The file has `text` and `label`. No model sees a label. The first row has every class in both
batches; each other keeps one class out of the first, which then gets a theme fewer.
"""

from argparse import ArgumentParser, Namespace

import numpy as np
import pandas as pd
from common import print_table
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import normalized_mutual_info_score

from convpgds import ConvPGDS
from scoring.runs import timed

HEADER = ["Absent class", "Kept", "Kept by a fresh fit", "New themes", "Recall", "Precision"]
HEADER += ["NMI before", "NMI after", "NMI of a fresh fit", "Time of a fresh fit's"]


def batches(table: pd.DataFrame, absent: str | None, seed: int) -> list[pd.DataFrame]:
    """The old documents, half as many new ones, and a tenth of the file that no fit reads."""
    table = table.sample(frac=1, random_state=seed)
    held, rest = table[: len(table) // 10], table[len(table) // 10 :]
    first, second = rest[: 2 * len(rest) // 3], rest[2 * len(rest) // 3 :]
    old = first[first["label"] != absent]
    return [old, second[: len(old) // 2], held]


def heaviest(model: ConvPGDS, table: pd.DataFrame) -> np.ndarray:
    return model.transform_themes(table["text"]).to_numpy().argmax(1)


def matched_agreement(one: np.ndarray, other: np.ndarray) -> float:
    """The share that agree once the themes are paired as well as they can be."""
    counts = pd.crosstab(one, other).to_numpy()
    return counts[linear_sum_assignment(counts, maximize=True)].sum() / len(one)


def measure(table: pd.DataFrame, absent: str | None, themes: int, seed: int) -> list[str]:
    old, new, held = batches(table, absent, seed)
    n_old = themes - (absent is not None)
    model = ConvPGDS(n_themes=n_old, seed=seed).fit(old["text"])
    before, guesses = heaviest(model, old), [heaviest(model, held)]
    model, seconds = timed(model.partial_fit, new["text"])
    both = pd.concat([old, new])["text"]
    fresh, fresh_seconds = timed(ConvPGDS(n_themes=themes, seed=seed).fit, both)
    guesses += [heaviest(model, held), heaviest(fresh, held)]

    kept = (heaviest(model, old) == before).mean(), matched_agreement(before, heaviest(fresh, old))
    in_new, of_class = guesses[1] >= n_old, (held["label"] == absent).to_numpy()
    hits = (in_new & of_class).sum()
    found = [f"{hits / max(each.sum(), 1):.0%}" if absent else "" for each in (of_class, in_new)]
    return [
        absent or "none",
        *(f"{share:.1%}" for share in kept),
        str(model.changes_.query("new")["theme"].nunique()),
        *found,
        *(f"{normalized_mutual_info_score(held['label'], each):.2f}" for each in guesses),
        f"{seconds / fresh_seconds:.2f}",
    ]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path")
    parser.add_argument("--themes", type=int, required=True)
    parser.add_argument("--absent", nargs="*", default=[], help="classes to keep out, in turn")
    parser.add_argument("--seed", type=int, default=0)


def run(options: Namespace) -> None:
    table = pd.read_parquet(options.path, columns=["text", "label"]).dropna().astype(str)
    if unknown := set(options.absent) - set(table["label"]):
        raise SystemExit(f"The file has no class {min(unknown)}.")
    ConvPGDS(n_themes=2).fit(table["text"][:100]).partial_fit(table["text"][100:200])  # compiles
    cases = [None, *options.absent]
    print_table(HEADER, (measure(table, each, options.themes, options.seed) for each in cases))
