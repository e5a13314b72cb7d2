"""Whether an English encoder will do for a collection."""

from collections.abc import Iterable
from functools import cache
from typing import Any

_CHARACTERS = 300
_SURE = 12.0  # log odds against English, which about 1 in 100 pairs of English words reach
_FOREIGN_SHARE = 0.03
_NOT_FOREIGN = {"en", "la", "pcm", "zxx"}  # filler text, Nigerian Pidgin, and no language at all


def is_english(texts: Iterable[str]) -> bool:
    """Whether few of the texts are plainly in another language. A thousand are enough."""
    foreign = [_odds_against_english(text) > _SURE for text in texts]
    return sum(foreign) <= _FOREIGN_SHARE * len(foreign)


def _odds_against_english(text: str) -> float:
    scores = dict(_identifier().rank(text[:_CHARACTERS].lower()))
    return max(score for code, score in scores.items() if code not in _NOT_FOREIGN) - scores["en"]


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
