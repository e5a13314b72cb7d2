"""Where a document's tokens and sentences lie in the text as it was written."""

import re
from bisect import bisect_right
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from convpgds.text import Token, Tokenizer

_OPENING = "\"'([“‘«¿¡「@#$"
_CLOSING = re.compile(r"[^\w\s<&]{0,10}")


class Sentence(NamedTuple):
    tokens: list[Token]
    start: int  # `text[start:end]` is the sentence, with its stop words and its punctuation
    end: int


def locate_sentences(text: str, tokenizer: Tokenizer, inner: bool = True) -> list[Sentence]:
    """The sentences that the model reads, in order and without overlap.

    Without the `inner` tokens, each has only its first and its last.
    """
    spans = tokenizer.spans(text) if inner else tokenizer.outlines(text)
    written = _with_every_word(tokenizer).spans(text) if tokenizer.stop_words else spans
    limits = [tokens[0].start for tokens in spans[1:]] + [len(text)]
    sentences, end = [], 0
    for tokens, limit in zip(spans, limits, strict=False):
        place = bisect_right(written, tokens[0].start, key=lambda words: words[0].start) - 1
        own = [*tokens, *(t for t in written[place] if end <= t.start and t.end <= limit)]
        first, last = min(token.start for token in own), max(token.end for token in own)
        start = end + len(text[end:first].rstrip(_OPENING))
        closing = _CLOSING.match(text, last, limit)
        end = closing.end() if closing else last
        sentences.append(Sentence(tokens, start, end))
    return sentences


@lru_cache(maxsize=8)
def _with_every_word(tokenizer: Tokenizer) -> Tokenizer:
    room = min(4 * tokenizer.max_tokens, 1_000_000)  # stop words do not count towards the limit
    return replace(tokenizer, stop_words=(), max_tokens=room, max_sentence_tokens=10_000)
