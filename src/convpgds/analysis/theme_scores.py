"""Scores of a model's themes, under the flat names of `metrics.json`. Higher is better."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from convpgds.analysis.held_out import to_leave_out
from convpgds.evaluation.coherence import TOP_WORDS, word_scores
from convpgds.fitted.predictor import Predictor
from convpgds.text import Corpus
from convpgds.text.batches import sample_by_tokens
from convpgds.themes.shares import heaviest

SAMPLE_TOKENS = 2_000_000


def theme_scores(
    predictor: Predictor, corpus: Corpus, part: str, n_tokens: int = SAMPLE_TOKENS
) -> dict[str, float]:
    """The shown words' coherence and diversity; and NMI with any labels, on `n_tokens` of `part`.

    Where `part` is empty, as it is in `explore`, the training documents stand in.
    """
    if not predictor.themes:
        return {}
    shown = ([each["word"] for each in theme.words[:TOP_WORDS]] for theme in predictor.themes)
    top = [corpus.codebook.word_numbers(words) for words in shown]
    reference = corpus.train if len(corpus.train) else getattr(corpus, part)
    scores = word_scores(top, corpus, sample_by_tokens(corpus, reference, SAMPLE_TOKENS))
    scores = {name: scores[name] for name in ("npmi", "diversity")}
    scores |= {"count": len(top), "flagged": sum(bool(theme.flags) for theme in predictor.themes)}
    scores["noise"] = predictor.plan.noise
    rows = getattr(corpus, part) if len(getattr(corpus, part)) else corpus.train
    rows = sample_by_tokens(corpus, rows[corpus.written_labels[rows] >= 0], n_tokens)
    rows = rows[~to_leave_out(predictor, corpus, rows).labelled]
    if len(set(labels := corpus.written_labels[rows])) > 1:
        scores["nmi"] = agreement(labels, predictor.theme_shares(corpus, rows))
    return {f"themes/{name}": float(value) for name, value in scores.items()}


def agreement(labels: Sequence[object] | np.ndarray, shares: np.ndarray) -> float:
    """Normalised mutual information between `labels` [n] and the heaviest of `shares` [n, M].

    Documents with no theme are one more group.
    """
    from sklearn.metrics import normalized_mutual_info_score

    return float(normalized_mutual_info_score(labels, heaviest(shares)))


def stability(runs: Sequence[Predictor], corpus: Corpus) -> dict[str, float]:
    """Adjusted mutual information between runs' heaviest themes: 1 is the same, and 0 chance."""
    from sklearn.metrics import adjusted_mutual_info_score

    if not runs[0].themes:
        return {}
    rows = sample_by_tokens(corpus, corpus.train, SAMPLE_TOKENS)
    groups = [heaviest(run.theme_shares(corpus, rows)) for run in runs]
    scores = [adjusted_mutual_info_score(*pair) for pair in combinations(groups, 2)]
    return {"themes/stability": float(np.mean(scores))}
