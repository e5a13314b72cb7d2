"""Simulated complaints to airlines, in which every finding is known."""

import numpy as np
import pandas as pd

WORDS = {
    "bags": "bag luggage suitcase lost carousel missing claim damaged",
    "phone": "phone hold agent call waiting answer hung music",
    "delay": "cancelled delayed late weather rebook stranded tarmac connection",
    "seats": "seat legroom aisle window recline upgrade cramped row",
    "food": "meal coffee snack sandwich hungry drinks stale pretzels",
}
DAYS = [f"2015-02-{day}" for day in range(16, 23)]
AIRLINES = ["Delta", "United", "Alaska", "Spirit", "Virgin"]
# Tweets a day, at the start and at the end. Bags rise most, but less than phone and delay together.
_FIRST, _LAST = np.array([10, 10, 10, 60, 60]), np.array([45, 35, 35, 18, 17])
_OF_BAGS = 0.5, 0.3, 0.1, 0.05, 0.05  # each airline's part


def tweets():
    """text, subject, date and airline. The first day has four tweets, all on bags."""
    rng, cells = np.random.default_rng(0), [("bags", DAYS[0])] * 4
    for day, sizes in zip(DAYS[1:], np.linspace(_FIRST, _LAST, 6).round().astype(int), strict=True):
        cells += [(subject, day) for subject in np.repeat(list(WORDS), sizes)]
    table = pd.DataFrame(cells, columns=["subject", "date"])
    table["airline"] = [
        rng.choice(AIRLINES, p=_OF_BAGS if subject == "bags" else None)
        for subject in table["subject"]
    ]
    table["text"] = [_tweet(subject, rng) for subject in table["subject"]]
    return table


def _tweet(subject, rng):
    words = rng.choice(WORDS[subject].split(), 6)
    grammar = rng.choice(["the", "my", "on", "was", "&amp;"], 3)
    return "{3} {0} {4} {5} {1} {6} {2} {7} {8}.".format(*grammar, *words).capitalize()


def coded(folder):
    """`tweets`, with the id, theme and subtheme that the run in `folder` gave each."""
    return tweets().join(pd.read_csv(folder / "documents.csv", dtype={"id": str}))


def theme_of(folder):
    """Each subject's theme."""
    ids = coded(folder).groupby("subject")["theme"].agg(lambda own: int(own.mode()[0]))
    assert ids.is_unique
    return ids.to_dict()


def checked_tweets(folder):
    """`tweets` with covariates, and 200 of them at random labelled by their subject's theme."""
    rng, table, run = np.random.default_rng(1), tweets(), coded(folder)
    names = {s: run["theme_name"][run["theme"] == m].iloc[0] for s, m in theme_of(folder).items()}
    drawn = table.index.isin(rng.choice(len(table), 200, replace=False))
    return table.assign(
        label=table["subject"].map(names).where(drawn),
        sample=np.where(drawn, "random", ""),
        connecting=(rng.random(len(table)) < np.where(table["subject"] == "bags", 0.8, 0.3)) * 1,
        age=rng.integers(18, 80, len(table)),
        weight=rng.choice([1, 2], len(table)),
    )
