"""Where each document lies on the map, and a colour for each theme that its neighbours lack."""

import numpy as np
from scipy.spatial import KDTree
from sklearn.preprocessing import normalize

from convpgds.features.latent import latent_analysis, latent_rows
from convpgds.features.neighbours import nearest
from convpgds.features.sample import Sample
from convpgds.fitted.predictor import Predictor
from convpgds.report.likeness import FAMILIES
from convpgds.text import Corpus
from convpgds.themes.sizes import place

SIDE = 2_000  # of the map, in whole steps
LEAST_MAPPED = 10  # documents
_DIRECTIONS = 50  # of the latent analysis
_LEVEL_WEIGHTS = 0.45, 0.3  # of the themes and the subthemes, beside the meaning's 1
_ROUNDS, _RIVALS = 120, 12
_PULL, _PUSH, _GRAVITY, _HOMING = 4.0, 3.0, 0.01, 0.03
_SPREADING_ROUNDS, _FILLED = 40, 0.55  # the second is about the part of the map that points cover
_WIDEST_GAP = 0.05
_PALETTE_REACH = 0.15  # of the map's side: themes this near should differ in colour


def place_documents(predictor: Predictor, corpus: Corpus, rows: np.ndarray) -> np.ndarray:
    """int [n, 2] from 0 to `SIDE`, for documents that have a theme. It depends on their order."""
    if predictor.model.meaning is not None:
        meaning = predictor.source.of_documents(corpus, rows)
        meaning = normalize(meaning - meaning.mean(0))
    else:
        terms = Sample(corpus, rows, whole=True).terms
        meaning = latent_rows(terms, np.ones(len(rows)), _DIRECTIONS)
    tokens = predictor.document_themes(corpus, rows)
    levels = place(tokens, predictor.all_themes, predictor.model.globals)
    shares = (np.sqrt(np.nan_to_num(level.shares)) for level in levels)
    parts = [meaning, *(w * own for w, own in zip(_LEVEL_WEIGHTS, shares, strict=True))]
    points = normalize(np.hstack(parts).astype(np.float32))
    return (SIDE * lay_out(points, levels[0].heaviest)).round().astype(int)


def lay_out(points: np.ndarray, themes: np.ndarray) -> np.ndarray:
    """[n, 2] from 0 to 1, for unit `points` [n, d], starting from their two main directions.

    Near neighbours attract and random others repel, with forces like UMAP's. A weak pull to the
    middle of each one's theme [n], counted from 0, keeps a theme in one piece.
    """
    n, rng = len(points), np.random.default_rng(0)
    near = np.sort(nearest(points, np.arange(n), others_only=True))
    start = latent_analysis(points - points.mean(0), 2).rows
    start = 4 * start / (start.std(0) + 1e-6) + rng.normal(0, 0.1, (n, 2))
    places = (start[:, 0] + 1j * start[:, 1]).astype(np.complex64)
    sizes = np.bincount(themes).clip(1)
    for rate in np.linspace(1, 0.02, _ROUNDS, dtype=np.float32):
        towards = places[near] - places[:, None]
        away = places[:, None] - places[rng.integers(n, size=(n, _RIVALS))]
        near_gaps, gaps = (each.real**2 + each.imag**2 for each in (towards, away))
        pulls = _PULL * (towards / (1 + near_gaps)).mean(1)
        pushes = _PUSH * (away / ((0.1 + gaps) * (1 + gaps))).sum(1)
        homes = (np.bincount(themes, places.real) + 1j * np.bincount(themes, places.imag)) / sizes
        places += rate * (pulls + pushes + _HOMING * (homes[themes] - places) - _GRAVITY * places)
    return _in_a_square(_spread(_in_a_square(np.column_stack([places.real, places.imag]))))


def _spread(places: np.ndarray) -> np.ndarray:
    """Points that touch push each other apart, so that each can be seen and clicked."""
    n, gap = len(places), min(np.sqrt(_FILLED / len(places)), _WIDEST_GAP)
    for _ in range(_SPREADING_ROUNDS):
        one, other = KDTree(places).query_pairs(gap, output_type="ndarray").T
        apart = places[one] - places[other]
        distances = np.hypot(*apart.T).clip(1e-9)
        steps = apart.T * (gap - distances) / distances / 2
        moves = [np.bincount(one, own, n) - np.bincount(other, own, n) for own in steps]
        places = places + 0.8 * np.column_stack(moves).clip(-gap, gap)
    return places


def _in_a_square(places: np.ndarray) -> np.ndarray:
    return (places.astype(float) - places.min(0)) / np.ptp(places, axis=0).clip(1e-6)


def colour_themes(places: np.ndarray, themes: np.ndarray, ids: list[int]) -> dict[int, int]:
    """Each of `ids` in turn takes the colour with least near it. `themes` [n] are the points'."""
    colours, centres = dict[int, int](), dict[int, np.ndarray]()
    for theme in ids:
        own = places[themes == theme]
        centre = np.median(own, axis=0) / SIDE if len(own) else np.full(2, 0.5)
        clashes = np.zeros(FAMILIES)
        for other, colour in colours.items():
            distance = np.linalg.norm(centres[other] - centre)
            clashes[colour] += 1 / (1 + (distance / _PALETTE_REACH) ** 4)
        colours[theme], centres[theme] = int(clashes.argmin()), centre
    return colours
