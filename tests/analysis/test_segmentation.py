"""The chain over sentences against every path, and lifts against planted successions."""

from collections import Counter
from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest

from convpgds.analysis.segmentation import segment
from convpgds.analysis.successions import count_pairs, lifts, successions


@pytest.mark.parametrize("seed", range(20))
def test_segments_agree_with_a_sum_over_all_paths(seed):
    rng = np.random.default_rng(seed)
    length, n = rng.integers(1, 6), rng.integers(1, 4)
    evidence = rng.normal(-900, 2, (length, n))
    start, transitions = rng.dirichlet(np.ones(n)), rng.dirichlet(np.ones(n), n)
    paths = np.array(list(product(range(n), repeat=length)))
    logs = np.log(start[paths[:, 0]]) + np.log(transitions[paths[:, :-1], paths[:, 1:]]).sum(1)
    logs += evidence[np.arange(length), paths].sum(1)
    labels = rng.integers(-1, 3, n)  # some states share one
    weights = np.exp(logs - logs.max())
    posterior = np.array([weights @ (labels[paths] == label) for label in range(-1, 3)])
    best, sure = posterior.argmax(0) - 1, posterior.max(0) / weights.sum()

    first, last, states, probabilities = segment(evidence, start, transitions, labels)
    assert states.repeat(last - first + 1).tolist() == best.tolist()
    assert np.diff(states).all()
    expected = [sure[a : b + 1].mean() for a, b in zip(first, last, strict=True)]
    assert probabilities == pytest.approx(expected)


def test_pairs_stay_inside_documents_even_of_one_id():
    rows = [("a", 0, 5, 1), ("a", 6, 9, 2), ("a", 0, 5, 3), ("a", 9, 12, 3), ("b", 20, 25, 1)]
    table = pd.DataFrame(rows, columns=["id", "start", "end", "theme"])
    assert count_pairs(table) == {(1, 2, 1): 1}
    assert successions(table[:0]).empty


def test_a_common_theme_has_no_lift_and_a_planted_succession_has():
    walk = np.random.default_rng(0).choice([0, 2, 4, 6, 8], 20_000, p=[0.6, 0.1, 0.1, 0.1, 0.1])
    pairs = Counter((*pair, 1) for pair in pairwise(walk.tolist()) if pair[0] != pair[1])
    table = lifts(pairs)
    assert len(table) == 20
    assert (abs(table["lift"] - 1) < 4 / np.sqrt(table["expected"])).all()
    pairs[2, 6, 1] *= 3
    top = lifts(pairs).iloc[0]
    assert (top["theme"], top["next"]) == (2, 6)
    assert 1.5 < top["low"] < top["lift"] < top["high"]
    assert top["clear"]


def test_chance_seldom_gives_a_clear_lift_among_many_pairs():
    walks = np.random.default_rng(0).integers(20, size=(40, 4_000)).tolist()
    tables = [lifts(Counter((a, b, 1) for a, b in pairwise(walk) if a != b)) for walk in walks]
    assert all((table["low"] > 1).any() for table in tables[:5])
    assert sum(table["clear"].any() for table in tables) <= 4  # 1 is expected, give or take 1


def test_lifts_allow_for_long_documents_that_switch_among_a_few_themes():
    rng, places = np.random.default_rng(0), np.arange(126 * 60)
    themes = [rng.choice(rng.choice(20, 5, replace=False), 60) for _ in range(126)]
    columns = {"id": places // 60, "start": places, "end": places + 1, "theme": np.ravel(themes)}
    table = successions(pd.DataFrame(columns))
    assert 0.92 < ((table["low"] <= 1) & (table["high"] >= 1)).mean() < 0.995
