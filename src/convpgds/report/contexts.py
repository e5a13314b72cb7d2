"""A theme's phrases in the sentences that hold them."""

import re
from collections.abc import Iterator
from itertools import islice

import pandas as pd

from convpgds.analysis.wording import locate_sentences
from convpgds.report.shown_text import unescaped
from convpgds.report.survey import CONTEXT, Example
from convpgds.text import Corpus

_TRIED = 4  # occurrences of a phrase
_GOOD_LENGTH = 130  # characters


def in_context(corpus: Corpus, passages: pd.DataFrame, phrases: list[str]) -> list[Example | None]:
    """For each phrase a sentence of a readable length from `passages`, and no sentence twice."""
    stretches = list(zip(passages.index, passages["text"], strict=True))
    folded = [" ".join(text.lower().split()) for _, text in stretches]
    chosen: list[Example | None] = []
    for phrase in phrases:
        wanted = phrase.lower()
        holders = (each for each, text in zip(stretches, folded, strict=True) if wanted in text)
        used = {each.sentence for each in chosen if each}
        found = islice(_occurrences(corpus, holders, phrase), _TRIED)
        fresh = [each for each in found if each.sentence not in used]
        chosen.append(min(fresh, key=lambda e: abs(len(e.sentence) - _GOOD_LENGTH), default=None))
    return chosen


def _occurrences(
    corpus: Corpus, stretches: Iterator[tuple[int, str]], phrase: str
) -> Iterator[Example]:
    words = r"\s+".join(map(re.escape, phrase.split()))
    pattern = re.compile(rf"(?<![a-z]){words}(?![a-z])", re.IGNORECASE)
    for row, text in stretches:
        if match := pattern.search(text):
            first, stop = max(match.start() - CONTEXT, 0), match.end() + CONTEXT
            window, start, end = text[first:stop], match.start() - first, match.end() - first
            sentences = locate_sentences(window, corpus.codebook.tokenizer, inner=False)
            own = [each for each in sentences if each.start < end and each.end > start]
            if own:
                before, after = window[own[0].start : start], window[end : own[-1].end]
                before = "…" * (first > 0 and own[0] is sentences[0]) + before
                after += "…" * (stop < len(text) and own[-1] is sentences[-1])
                yield Example(row, *map(unescaped, (before, match[0], after)))
