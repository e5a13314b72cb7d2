"""Text to sentences of tokens, with or without their places in the original."""

import html
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, repeat
from typing import Annotated, Literal, NamedTuple, TypeVar

from pydantic import Field

from convpgds.io.validation import Checked, Count, Flag, Text
from convpgds.text.patterns import LINK, LINK_HINT, RULES, SENTENCE_END, Patterns, patterns

T = TypeVar("T")

UNKNOWN = "<unk>"

CHARACTERS_PER_TOKEN = 50
"""Only `max_tokens` times this many characters are looked at, which bounds memory."""
MAX_SENTENCE_TOKENS = 10_000

Tokens = Literal["words", "spaces"]
Sentences = Literal["punctuation", "lines"]
DocumentLength = Annotated[Count, Field(le=1_000_000)]
SentenceLength = Annotated[Count, Field(le=MAX_SENTENCE_TOKENS)]

_Match = tuple[int, re.Match[str]]  # a sentence's offset, and a token in it
_TURKISH = re.compile("[ğĞşŞıİ]")


class Token(NamedTuple):
    word: str
    start: int  # `text[start:end]` is the token as it was written
    end: int


@dataclass(frozen=True)
class Tokenizer(Checked):
    """Drops punctuation, HTML and links, and keeps letters of any script, numbers and emoji.

    >>> Tokenizer().split("Didn't LOVE it.<br />Sent back.")
    [["didn't", 'love', 'it'], ['sent', 'back']]
    """

    PREFIX = "data."

    lowercase: Flag = True
    tokens: Tokens = "words"  # or "spaces", for text that is already split
    sentences: Sentences = "punctuation"  # or "lines", for a sentence a line
    stop_words: Annotated[tuple[Text, ...], Field(strict=False)] = ()
    max_tokens: DocumentLength = 10_000  # in a document; the rest is cut
    max_sentence_tokens: SentenceLength = 128  # a longer sentence becomes several of equal length
    rules: Annotated[Count, Field(le=RULES)] = RULES

    def split(self, text: str) -> list[list[str]]:
        """The tokens of each sentence. No sentence is empty."""
        return self.split_and_flag(text)[0]

    def split_and_flag(self, text: str) -> tuple[list[list[str]], bool]:
        """`split`, and whether the document was cut."""
        head = text[: self.max_tokens * CHARACTERS_PER_TOKEN]
        if self._is_listed(text):
            listed, cut = self._listed(head)
            return [[t.word for t in tokens] for tokens in listed], cut or len(head) < len(text)
        plain = self._without_links(self._patterns.markup.sub(_unmarked, head))
        sentences = [self._words(part) for part in self._patterns.sentence_break.split(plain)]
        if stop := self._stop_words:
            sentences = [[word for word in words if word not in stop] for words in sentences]
        cut = len(head) < len(text) or sum(map(len, sentences)) > self.max_tokens
        return self._limited(sentences), cut

    def spans(self, text: str) -> list[list[Token]]:
        """The same sentences and tokens as `split`, each with its offsets in `text`."""
        head = text[: self.max_tokens * CHARACTERS_PER_TOKEN]
        return self._listed(head)[0] if self._is_listed(text) else self._limited(self._spans(head))

    def outlines(self, text: str) -> list[list[Token]]:
        """`spans` with only the first and the last token of each sentence, which is far faster."""
        if self.stop_words or self._is_listed(text):
            return [[tokens[0], tokens[-1]] for tokens in self.spans(text)]
        found, starts, ends = self._located(text)
        return [
            [
                Token(self._folded(m[0]), starts[offset + m.start()], ends[offset + m.end() - 1])
                for offset, m in (matches[0], matches[-1])
            ]
            for matches in found
        ]

    def places(self, text: str) -> list[tuple[int, int]]:
        """The start and end of each token of `spans`, which is far faster without its word."""
        if self.stop_words or self._is_listed(text):
            return [token[1:] for token in chain.from_iterable(self.spans(text))]
        found, starts, ends = self._located(text)
        matches = chain.from_iterable(found)
        return [(starts[offset + m.start()], ends[offset + m.end() - 1]) for offset, m in matches]

    def _located(self, text: str) -> tuple[list[list[_Match]], Sequence[int], Sequence[int]]:
        """Each sentence's tokens in the plain text, and the offsets of `_without_markup`."""
        head = text[: self.max_tokens * CHARACTERS_PER_TOKEN]
        plain, starts, ends = _without_markup(head, self._patterns.markup)
        _, _, ascii_word, word = self._patterns
        found = []
        for offset, part in self._parts(self._without_links(plain)):
            pattern = ascii_word if ascii_word and part.isascii() else word
            found.append(list(zip(repeat(offset), pattern.finditer(part))))
        return self._limited(found), starts, ends

    @cached_property
    def _stop_words(self) -> frozenset[str]:
        return frozenset(map(self._folded, self.stop_words))

    @property
    def _patterns(self) -> Patterns:
        return patterns(self.rules, self.tokens, self.sentences)

    def _folded(self, word: str) -> str:
        return _folded(word, self.lowercase, self.rules)

    def _without_links(self, text: str) -> str:
        """Spaces take their place, so that no offset moves."""
        if self.rules == 1 or not LINK_HINT.search(text):
            return text
        return "\n".join(
            LINK.sub(lambda link: " " * len(link[0]), line) if LINK_HINT.search(line) else line
            for line in text.split("\n")
        )

    def _words(self, sentence: str) -> list[str]:
        _, _, ascii_word, word = self._patterns
        if ascii_word and sentence.isascii():
            return ascii_word.findall(sentence.lower() if self.lowercase else sentence)
        return [_folded(each, self.lowercase, self.rules) for each in word.findall(sentence)]

    def _matches(self, sentence: str) -> Iterator[re.Match[str]]:
        _, _, ascii_word, word = self._patterns
        return (ascii_word if ascii_word and sentence.isascii() else word).finditer(sentence)

    def _spans(self, text: str, shift: int = 0) -> list[list[Token]]:
        """Every sentence, however long or empty. `shift` is added to the offsets."""
        plain, starts, ends = _without_markup(text, self._patterns.markup)
        sentences = []
        for offset, part in self._parts(self._without_links(plain)):
            places = ((m[0], offset + m.start(), offset + m.end() - 1) for m in self._matches(part))
            tokens = (
                Token(self._folded(w), shift + starts[a], shift + ends[b]) for w, a, b in places
            )
            sentences.append([token for token in tokens if token.word not in self._stop_words])
        return sentences

    def _parts(self, text: str) -> Iterator[tuple[int, str]]:
        """Each sentence's offset and text."""
        start = 0
        for match in self._patterns.sentence_break.finditer(text):
            yield start, text[start : match.start()]
            start = match.end()
        yield start, text[start:]

    def _is_listed(self, text: str) -> bool:
        return self.rules > 1 and text.endswith(SENTENCE_END)

    def _listed(self, text: str) -> tuple[list[list[Token]], bool]:
        """Given sentences, one for one, and whether any was cut. One with no word holds UNKNOWN."""
        sentences, start, room, cut = [], 0, self.max_tokens, False
        for written in text.removesuffix(SENTENCE_END).split(SENTENCE_END):
            tokens = list(chain.from_iterable(self._spans(written, start)))
            tokens = tokens or [Token(UNKNOWN, start, start + len(written))]
            sentences.append(tokens[: min(room, MAX_SENTENCE_TOKENS)])
            cut |= len(sentences[-1]) < len(tokens)
            start, room = start + len(written) + len(SENTENCE_END), room - len(sentences[-1])
        worded = any(token.word != UNKNOWN for tokens in sentences for token in tokens)
        return [tokens for tokens in sentences if tokens and worded], cut

    def _limited(self, sentences: list[list[T]]) -> list[list[T]]:
        kept, room, longest = [], self.max_tokens, self.max_sentence_tokens
        for tokens in filter(None, sentences):
            n = len(tokens)
            if n <= longest and n <= room:
                kept.append(tokens)
            else:
                n = min(n, room)
                pieces = -(-n // longest)
                kept += [tokens[n * i // pieces : n * (i + 1) // pieces] for i in range(pieces)]
            room -= n
        return kept


@lru_cache(maxsize=1 << 16)
def _folded(word: str, lowercase: bool, rules: int) -> str:
    """One spelling for composed and decomposed accents, wide letters and curly apostrophes."""
    word = unicodedata.normalize("NFKC", word).replace("’", "'").replace("\ufe0f", "")
    if rules > 2:
        word = word.replace("\u0e4d\u0e32", "\u0e33")  # a Thai vowel that NFKC takes apart
        word = word.replace("\u0ecd\u0eb2", "\u0eb3")  # and Lao's
    if lowercase and rules > 1:
        if _TURKISH.search(word):  # where I is the capital of a dotless letter
            word = word.replace("I", "ı")
        return word.lower().replace("i\u0307", "i")
    return word.lower() if lowercase else word


def _unmarked(match: re.Match[str]) -> str:
    if match["block"]:
        return "\n\n"
    return html.unescape(match[0]) if match[0].startswith("&") else ""


def _without_markup(text: str, markup: re.Pattern[str]) -> tuple[str, Sequence[int], Sequence[int]]:
    """The plain text, and where in `text` each of its characters starts and ends."""
    if not markup.search(text):
        return text, range(len(text)), range(1, len(text) + 1)
    starts: list[int] = []
    ends: list[int] = []
    done = 0
    for match in markup.finditer(text):
        size = len(_unmarked(match))
        starts += [*range(done, match.start()), *[match.start()] * size]
        ends += [*range(done + 1, match.start() + 1), *[match.end()] * size]
        done = match.end()
    starts += range(done, len(text))
    ends += range(done + 1, len(text) + 1)
    return markup.sub(_unmarked, text), starts, ends
