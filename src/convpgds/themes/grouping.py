"""Themes at their true sizes, and subthemes inside them, for a sample of distinct texts."""

import numpy as np

from convpgds.features.views import Views
from convpgds.themes.clusters import even_groups, fine_groups, points_for, settled
from convpgds.themes.merging import (
    LEAST_VOICES,
    MOST_VOICES,
    Tree,
    grow_tree,
    has_medley,
    narrowest_gap,
)

MOST_THEMES, MOST_SUBTHEMES = 30, 120  # unless more are asked for
TEXTS_A_SUBTHEME = 20
THEME_GAP, WIDEST_JOINED_GAP = 0.3, 0.5  # of a wide gap; closer groups are one theme
STEP, FURTHER = 0.72, 2  # the gap below it, over that above; and the most joins to reach it
FEW_TERMS, THEIR_WEIGHT = 3, 0.15  # in a unit row; else an answer's one word outvotes its vector
TREES = 3  # whose gaps are averaged, which steadies the number
# How much further apart a tree's themes must be to replace even ones; and if one is dominant,
WIDER_GAP, WIDER_IF_DOMINANT = 2.5, 1.1
LEAST_GAP = 0.04  # of the vectors' variance; a narrower one is chance
DOMINANT_SHARE, DOMINANT_RATIO = 0.25, 1.6  # with both, beside the largest even one; or over half


def count_themes(views: Views, most: int = MOST_THEMES) -> int:
    """As many as are clearly apart. The seed of a run plays no part.

    A large collection supports hundreds, which nobody would read, so the limit is near the cube
    root of its size.
    """
    size = views.voices.clip(max=MOST_VOICES).sum()
    n = min(most, max(int(min(1.3 * size ** (1 / 3), len(views.voices) / 2)), 2))
    trees = (_fine_tree(views, n, np.random.default_rng(seed))[1] for seed in range(TREES))
    gaps = np.mean([np.sort(tree.gaps[:n])[::-1] for tree in trees], 0)
    while n > 2 and gaps[n - 1] < THEME_GAP:
        n -= 1
    for k in range(max(3, n - FURTHER), n):  # merge a little further, if that ends at a step
        if gaps[k] < min(STEP * gaps[k - 1], WIDEST_JOINED_GAP):
            return k
    return n


def count_subthemes(n_texts: int) -> int:
    return int(min(MOST_SUBTHEMES, 1.3 * n_texts**0.5, n_texts / TEXTS_A_SUBTHEME))


def find_themes(views: Views, n: int, random: np.random.Generator) -> np.ndarray:
    """[rows] each text's theme, of n. Larger ones come first.

    Even groups are best for even subjects, but cut up a dominant one, which a tree keeps whole.
    """
    if views.vectors is not None:
        terms, lengths = views.terms.copy(), np.diff(views.terms.indptr)
        terms.data[np.repeat(lengths <= FEW_TERMS, lengths)] = THEIR_WEIGHT
        views = views._replace(terms=terms)
    fine, tree = _fine_tree(views, n, random)
    joined, even = settled(views, tree.parents[n - 1][fine]), even_groups(views, n, random)
    return _largest_first(views, joined if _tree_is_better(views, joined, even) else even)


def _tree_is_better(views: Views, joined: np.ndarray, even: np.ndarray) -> bool:
    """Whether the `joined` groups [rows] are further apart than the `even` ones, and no medley.

    In doubt they are not: a user can merge the halves of a subject, but cannot part a medley.
    """
    sizes, even_sizes = (np.bincount(groups, views.voices) for groups in (joined, even))
    largest, usual = sizes.max() / sizes.sum(), even_sizes.max() / sizes.sum()
    is_dominant = largest > np.clip(DOMINANT_RATIO * usual, DOMINANT_SHARE, 1 / 2)
    has_strays = sizes.min() < LEAST_VOICES  # which are far from everything
    needed = max(narrowest_gap(views, even), LEAST_GAP * views.variance)
    needed *= WIDER_IF_DOMINANT if is_dominant and not has_strays else WIDER_GAP
    return narrowest_gap(views, joined) > needed and not has_medley(views, joined, even)


def find_subthemes(
    views: Views, themes: np.ndarray, n_themes: int, n: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each text's subtheme [rows], of n; and each subtheme's theme [n], in rising order."""
    sizes = np.bincount(themes, minlength=n_themes)
    sums = np.eye(n_themes, dtype=np.float32)[themes].T @ points_for(views, n)
    variety = 1 - (sums**2).sum(1) / sizes.clip(1) ** 2
    claims = np.sqrt(sizes) * variety.clip(1e-3)  # by the root, so a small theme keeps its detail
    shares, subthemes = np.ones_like(sizes), np.zeros_like(themes)
    for _ in range(n - n_themes):
        shares[np.argmax(claims / (shares + 1) * (shares < sizes))] += 1
    for theme in np.flatnonzero(sizes):
        inside = views.take(rows := np.flatnonzero(themes == theme))
        parts = _largest_first(inside, fine_groups(inside, shares[theme], random))
        subthemes[rows] = shares[:theme].sum() + parts
    return subthemes, np.repeat(np.arange(n_themes), shares)


def _fine_tree(views: Views, n: int, random: np.random.Generator) -> tuple[np.ndarray, Tree]:
    """Enough groups that n small subjects each get one, beside a subject of over half."""
    fine = fine_groups(views, min(2 * n + 3, len(views.voices)), random)
    return fine, grow_tree(views, fine)


def _largest_first(views: Views, groups: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(-np.bincount(groups, views.voices), kind="stable"))[groups]
