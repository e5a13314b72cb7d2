"""Text to sentences of tokens, with or without their places in the original."""

import html
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby
from typing import NamedTuple, TypeVar

import regex

from convpgds.errors import UserError, check_choice, check_count

T = TypeVar("T")

RULES = 2
"""The version of the rules. A model goes on reading text by those that it was trained with."""

CHARACTERS_PER_TOKEN = 50
"""Only `max_tokens` times this many characters are looked at, which bounds memory."""

_BLOCK_TAGS = "br|p|div|li|ul|ol|hr|h[1-6]|tr|td|th|table|tbody|blockquote|pre|html|head|body|title"
_INLINE_TAGS = "a|b|i|u|s|em|strong|span|font|img|sub|sup|small|big|code|mark|meta|link|o:p"
_TAG_END = r"(?:\s[^<>=]{1,100}=[^<>]{0,2000})?\s*/?>"
_INVISIBLE = "\u00ad\u2060\ufeff"
# HTML, soft hyphens and terminal colours. Like the next pattern, it starts on a set of characters,
# which lets the engine skip quickly to the next candidate.
_MARKUP = re.compile(
    rf"[<&\x1b{_INVISIBLE}](?:(?<=[{_INVISIBLE}])|(?<=&)#?\w{{1,30}};|(?<=\x1b)\[[0-9;]*m"
    rf"|(?<=<)(?i:(?P<block>/?(?:{_BLOCK_TAGS}){_TAG_END})|/?(?:{_INLINE_TAGS}){_TAG_END}"
    r"|(?:script|style)\b[^<>]*>[^<]*</\w+>|!--[^<>]*-->|!doctype[^<>]*>))"
)

_ABBREVIATIONS = ["mr", "ms", "dr", "st", "jr", "sr", "vs", "mt", "mrs", "feb", "aug", "oct", "nov"]
_ABBREVIATIONS += ["prof", "capt", "sept", "approx"]
_NOT_ABBREVIATED = "".join(
    rf"(?<!\b(?i:{'|'.join(words)})\.)" for _, words in groupby(_ABBREVIATIONS, len)
)
_ALWAYS_ENDS = "!?。！？｡؟۔।॥።\u2029"
_PUNCTUATION_BREAK = re.compile(
    rf"""[.\n…{_ALWAYS_ENDS}](?:
        (?<=[{_ALWAYS_ENDS}])
      | (?<=\n)[^\S\n]*\n                       # a blank line; one line break is only wrapping
      | (?<=[.…])(?=["'”’»)\]]*(?:\s|$)){_NOT_ABBREVIATED}
        (?<!(?<![\w'’])[A-HJ-Z]\.)(?<!\.[a-zA-Z]\.)  # nor after an initial, "U.S." or "e.g."
      | (?<=[a-z][a-z]\.)(?=[A-Z][a-z\s]){_NOT_ABBREVIATED}  # "the end.Then"
    )""",
    re.VERBOSE,
)
_BREAKS = {"punctuation": _PUNCTUATION_BREAK, "lines": re.compile(r"[\r\n\u2029]")}


def _word_pattern(letter: str, joiners: str) -> str:
    """Letters and digits, held together as in "didn't", "new_york", "1,000.5", "3/10" and "U.S"."""
    glue = (
        rf"(?<=[{joiners}])|(?<=[0-9].)(?=[0-9])"
        rf"|(?<=(?<!{letter})[a-zA-Z]\.)(?=[a-zA-Z](?!{letter}))"
    )
    mark = f"[{joiners}.,/:]"  # looking for one before entering the loop halves the time
    return rf"{letter}++(?:(?!{mark})|(?:{mark}(?:{glue}){letter}++)*)"


UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
"""Scripts written without spaces. Each character is a token, and filters learn the words."""

_EMOJI = r"[[\p{Extended_Pictographic}\p{Regional_Indicator}]--[©®™‼⁉]]"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}--[\ufe0f\u20e3]]"
_ASCII_WORD = re.compile(_word_pattern("[a-zA-Z0-9]", "'_"))
_WORD = regex.compile(
    _word_pattern(_LETTER, "'_’\u200c\u200d")
    + r"|\p{Regional_Indicator}{1,2}"  # a flag; \X takes quadratic time on a run of them
    + rf"|(?=[{UNSPACED}&&[\p{{L}}\p{{N}}]]|{_EMOJI})\X",
    regex.V1,
)
_SPACED_WORD = regex.compile(rf"(?<!\S)(?=\S*?[\p{{L}}\p{{N}}{_EMOJI}])\S+", regex.V1)


class Token(NamedTuple):
    word: str
    start: int  # `text[start:end]` is the token as it was written
    end: int


@dataclass(frozen=True)
class Tokenizer:
    """Drops punctuation and HTML, and keeps letters of any script, numbers and emoji.

    >>> Tokenizer().split("Didn't LOVE it.<br />Sent back.")
    [["didn't", 'love', 'it'], ['sent', 'back']]
    """

    lowercase: bool = True
    tokens: str = "words"  # or "spaces", for text that is already split
    sentences: str = "punctuation"  # or "lines", for a sentence a line
    stop_words: tuple[str, ...] = ()
    max_tokens: int = 10_000  # in a document; the rest is cut
    max_sentence_tokens: int = 128  # a longer sentence becomes several of equal length
    rules: int = RULES

    def __post_init__(self) -> None:
        check_choice("data.lowercase", self.lowercase, (True, False))
        check_choice("data.tokens", self.tokens, ("words", "spaces"))
        check_choice("data.sentences", self.sentences, tuple(_BREAKS))
        check_count("data.max_tokens", self.max_tokens, most=1_000_000)
        check_count("data.max_sentence_tokens", self.max_sentence_tokens, most=10_000)
        check_count("data.rules", self.rules, most=RULES)
        if not isinstance(self.stop_words, list | tuple):
            raise UserError(
                f"data.stop_words is {self.stop_words!r}; give english or a list, such as [the,a]."
            )
        object.__setattr__(self, "stop_words", tuple(map(str, self.stop_words)))

    def split(self, text: str) -> list[list[str]]:
        """The tokens of each sentence. No sentence is empty."""
        return self.split_and_flag(text)[0]

    def split_and_flag(self, text: str) -> tuple[list[list[str]], bool]:
        """`split`, and whether the document was cut."""
        head = text[: self.max_tokens * CHARACTERS_PER_TOKEN]
        plain = _MARKUP.sub(_unmarked, head)
        sentences = [self._words(part) for part in _BREAKS[self.sentences].split(plain)]
        if stop := self._stop_words:
            sentences = [[word for word in words if word not in stop] for words in sentences]
        cut = len(head) < len(text) or sum(map(len, sentences)) > self.max_tokens
        return self._limited(sentences), cut

    def spans(self, text: str) -> list[list[Token]]:
        """The same sentences and tokens as `split`, each with its offsets in `text`."""
        plain, starts, ends = _without_markup(text[: self.max_tokens * CHARACTERS_PER_TOKEN])
        sentences = []
        for offset, part in self._parts(plain):
            tokens = (
                Token(self._folded(m[0]), starts[offset + m.start()], ends[offset + m.end() - 1])
                for m in self._pattern.finditer(part)
            )
            sentences.append([token for token in tokens if token.word not in self._stop_words])
        return self._limited(sentences)

    @cached_property
    def _stop_words(self) -> frozenset[str]:
        return frozenset(map(self._folded, self.stop_words))

    @property
    def _pattern(self) -> regex.Pattern:
        return _WORD if self.tokens == "words" else _SPACED_WORD

    def _folded(self, word: str) -> str:
        return _folded(word, self.lowercase)

    def _words(self, sentence: str) -> list[str]:
        if sentence.isascii() and self.tokens == "words":
            return _ASCII_WORD.findall(sentence.lower() if self.lowercase else sentence)
        return [_folded(word, self.lowercase) for word in self._pattern.findall(sentence)]

    def _parts(self, text: str) -> Iterator[tuple[int, str]]:
        """Each sentence's offset and text."""
        start = 0
        for match in _BREAKS[self.sentences].finditer(text):
            yield start, text[start : match.start()]
            start = match.end()
        yield start, text[start:]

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
def _folded(word: str, lowercase: bool) -> str:
    """One spelling for composed and decomposed accents, wide letters and curly apostrophes."""
    word = unicodedata.normalize("NFKC", word).replace("’", "'").replace("\ufe0f", "")
    return word.lower() if lowercase else word


def _unmarked(match: re.Match[str]) -> str:
    if match["block"]:
        return "\n\n"
    return html.unescape(match[0]) if match[0].startswith("&") else ""


def _without_markup(text: str) -> tuple[str, list[int], list[int]]:
    """The plain text, and where in `text` each of its characters starts and ends."""
    starts: list[int] = []
    ends: list[int] = []
    done = 0
    for match in _MARKUP.finditer(text):
        size = len(_unmarked(match))
        starts += [*range(done, match.start()), *[match.start()] * size]
        ends += [*range(done + 1, match.start() + 1), *[match.end()] * size]
        done = match.end()
    starts += range(done, len(text))
    ends += range(done + 1, len(text) + 1)
    return _MARKUP.sub(_unmarked, text), starts, ends
