"""Simulated articles whose subjects are known, and one small model of them."""

from functools import cache

import numpy as np
import pandas as pd

from convpgds import ConvPGDS

GRAMMAR = ["the", "of", "and", "a", "in", "was", "that", "with", "for", "on"]
SUBJECTS = ["sea", "law", "art", "oil", "zoo"]
KNOWN = SUBJECTS[:4]  # the model has seen these
ENDINGS = [a + b for a in "bdgkm" for b in "aeiou"]
_ZIPF = 1 / np.arange(2, len(ENDINGS) + 2)


def sentence(subject, rng, strays=0.1):
    """Half grammar. Every other word starts with a subject, most often with this one."""
    words = []
    for _ in range(rng.integers(3, 7)):
        stem = rng.choice(KNOWN) if rng.random() < strays else subject
        words += [rng.choice(GRAMMAR), stem + rng.choice(ENDINGS, p=_ZIPF / _ZIPF.sum())]
    return " ".join(words).capitalize() + "."


def article(subject, rng, sentences=4, strays=0.1):
    return " ".join(sentence(subject, rng, strays) for _ in range(sentences))


def articles(n, subjects=KNOWN, seed=0):
    """id, text, subject, year and desk. Each subject has a year, and a desk has two subjects."""
    rng, places = np.random.default_rng(seed), np.arange(n) % len(subjects)
    table = pd.DataFrame({"id": [f"{seed}{row:03}" for row in range(n)]})
    table["text"] = [article(subjects[place], rng) for place in places]
    table["subject"] = np.array(subjects)[places]
    return table.assign(year=2000 + places, desk=np.where(places < 2, "home", "abroad"))


@cache
def _fitted():
    return ConvPGDS(n_themes=len(KNOWN)).fit(articles(160)["text"]).predictor_


def model():
    """A fresh estimator around one fit, so a test may edit or update it."""
    estimator = ConvPGDS(n_themes=len(KNOWN))
    estimator._adopt(_fitted(), [])
    return estimator


def theme_of(estimator):
    """Each subject's theme, by the theme's best word."""
    return {theme.words[0]["word"][:3]: theme.id for theme in estimator.predictor_.themes}
