"""The Parquet files of text and label that whole commands read."""

from pathlib import Path

import numpy as np
import pandas as pd

from bench.generated import short_documents

COLUMNS = ["text", "label"]


def read_table(path: str | None, most: int | None = None) -> pd.DataFrame:
    """At most `most` random rows. With no path, generated documents stand in."""
    if path is None:
        rows = [(each.text, each.labels[0]) for each in short_documents(most or 15_000)]
        return pd.DataFrame(rows, columns=COLUMNS)
    table = pd.read_parquet(path, columns=COLUMNS)
    return table.sample(most, random_state=0) if most and most < len(table) else table


def recombined(table: pd.DataFrame, n_documents: int) -> pd.DataFrame:
    """Any number of documents in real words: half of one text and half of another of its label."""
    random, words = np.random.default_rng(0), [text.split() for text in table["text"]]
    heads = np.array([" ".join(each[: len(each) // 2]) + " " for each in words], object)
    tails = np.array([" ".join(each[len(each) // 2 :]) for each in words], object)
    labels, firsts = table["label"].to_numpy(), random.integers(len(table), size=n_documents)
    seconds = np.empty_like(firsts)
    for label in np.unique(labels):
        own = labels[firsts] == label
        seconds[own] = random.choice(np.flatnonzero(labels == label), own.sum())
    return pd.DataFrame({"text": heads[firsts] + tails[seconds], "label": labels[firsts]})


def written(table: pd.DataFrame, path: Path) -> Path:
    table.to_parquet(path, index=False, row_group_size=50_000)
    return path
