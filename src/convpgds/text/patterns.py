"""What counts as markup, a link, a word and the end of a sentence, in each version of the rules.

A trained model keeps its version, so a change to what one gives needs a new version. The second
adds to the first, and agrees with it on ordinary prose. The third finds words in scripts without
spaces, by the dictionaries of ICU 78.
"""

import re
from functools import cache
from itertools import groupby
from typing import NamedTuple

import regex

from convpgds.text.segmenter import Segmenter

RULES = 3

SENTENCE_END = "\n\u2060\n"
"""Follows each sentence that was given as one. To the eye, and to version 1, a blank line."""

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
"""Scripts written without spaces."""


class Patterns(NamedTuple):
    markup: re.Pattern[str]
    sentence_break: re.Pattern[str]
    ascii_word: re.Pattern[str] | None  # faster than `word`, and the same on ASCII
    word: regex.Pattern | Segmenter


@cache
def patterns(rules: int, tokens: str, sentences: str) -> Patterns:
    by_line = sentences == "lines"
    markup = re.compile(_markup(rejoin_words=rules > 1 and not by_line))
    breaks = re.compile(r"[\r\n\u2029]" if by_line else _sentence_break(rules), re.VERBOSE)
    if tokens == "spaces":
        return Patterns(markup, breaks, None, regex.compile(_SPACED_WORD, regex.V1))
    ascii_word = re.compile(_word("[a-zA-Z0-9]", "'_", rules))
    word = regex.compile(_word(_LETTER, "'_’\u200c\u200d", rules) + _SINGLE_SIGNS, regex.V1)
    return Patterns(markup, breaks, ascii_word, Segmenter(word) if rules > 2 else word)


@cache
def lone_character(rules: int) -> regex.Pattern:
    """One of a script in which each character is a token, so that filters must learn the words."""
    return regex.compile("(?!)" if rules > 2 else UNSPACED, regex.V1)


# Markup

_BLOCK_TAGS = "br|p|div|li|ul|ol|hr|h[1-6]|tr|td|th|table|tbody|blockquote|pre|html|head|body|title"
_INLINE_TAGS = "a|b|i|u|s|em|strong|span|font|img|sub|sup|small|big|code|mark|meta|link|o:p"
_TAG_END = r"(?:\s[^<>=]{1,100}=[^<>]{0,2000})?\s*/?>"
_INVISIBLE = "\u00ad\u2060\ufeff"
_HYPHENS = "\u00ad\u2010-"


def _markup(rejoin_words: bool) -> str:
    """HTML, soft hyphens, terminal colours, and the hyphen of a word that a line break cuts.

    Like the sentence break, it starts on a set of characters, which lets the engine skip quickly.
    """
    cut = (
        rf"(?<=[^\W\d_]{{2}}[{_HYPHENS}])[ \t]{{0,9}}(?:\r\n?|\n)[ \t]{{0,99}}(?=[^\W\d_{_UPPER}])|"
    )
    return (
        rf"[<&\x1b{_INVISIBLE}{_HYPHENS * rejoin_words}](?:{cut * rejoin_words}"
        rf"(?<=[{_INVISIBLE}])|(?<=&)#?\w{{1,30}};|(?<=\x1b)\[[0-9;]*m"
        rf"|(?<=<)(?i:(?P<block>/?(?:{_BLOCK_TAGS}){_TAG_END})|/?(?:{_INLINE_TAGS}){_TAG_END}"
        r"|(?:script|style)\b[^<>]*>[^<]*</\w+>|!--[^<>]*-->|!doctype[^<>]*>))"
    )


# Links and addresses

_DOMAINS = "com|org|net|edu|gov"
_DOMAINS_WITH_PATH = f"{_DOMAINS}|info|io|co|ly|be|gl|gd|me|tv|eu|uk|de|fr|ru|cn|jp|ca|au"
_IN_LINK = r"""[^\s<>"«»\u0e00-\u0eff\u2000-\U0010ffff]"""
LINK_HINT = re.compile(
    rf"[.:@](?:(?<=@)|//|(?<=[wW]{{3}}\.)|(?:{_DOMAINS_WITH_PATH})/|(?<=10\.)\d{{4,5}}/)"
)
"""Far faster than LINK, and found in any text that has one."""
LINK = re.compile(
    rf"""(?:(?ai:(?:https?|ftp)://|\bwww\.)|(?a:\b)10\.\d{{4,5}}/
          | (?<![a-zA-Z0-9.-])(?:[a-zA-Z0-9-]{{1,63}}\.){{1,4}}(?:{_DOMAINS_WITH_PATH})/
        ){_IN_LINK}*(?<![.,;:!?')\]])
      | (?a:(?<![\w+-])(?:mailto:)?[\w.+-]{{1,64}}@(?:[\w-]{{1,63}}\.){{1,4}}[a-zA-Z]{{2,24}}\b)""",
    re.VERBOSE,
)


# Sentences

_ABBREVIATIONS = "mr ms dr st jr sr vs mt mrs feb aug oct nov prof capt sept approx"
# Of version 2, and as they are cased.
_NEVER_LAST = (
    "ca Ca cf Cf viz resp bzw vgl Vgl ggf evtl inkl sog bspw Mio Mrd Hr Fr Mme Mlle Sra Dra"
    " Gen Gov Sen Rep Rev Lt Col Sgt"
)
_BEFORE_A_NUMBER = (
    "fig figs eq eqs no nos nr vol vols p pp sec sect ch chap tab ref refs art abb abs bd"
    " jan mar apr jun jul sep dec"
)
_BEFORE_NO_CAPITAL = "al etc usw inc ltd corp dept"
_BEFORE_AN_ORDINAL = "Am im Im vom Vom zum Zum zur beim der Der Die den dem des das Das seit"
_AFTER_AN_ORDINAL = (
    "Januar|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember"
    "|Jahrhunderts?|Tag|Mal|Platz|Stock"
)
_ALWAYS_ENDS = "!?。！？｡؟۔।॥።\u2029"
_LOWER, _UPPER = "a-zß-öø-ÿа-яё", "A-ZÀ-ÖØ-ÞА-ЯЁ"
_EAST_ASIAN = r"\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"


def _after(words: str, ending: str = r"\.", flags: str = "") -> str:
    """Matches just after one of `words` and the ending. A look back needs a fixed width."""
    by_length = groupby(sorted(words.split(), key=len), len)
    looks = (rf"(?<=\b(?{flags}:{'|'.join(alike)}){ending})" for _, alike in by_length)
    return f"(?:{'|'.join(looks)})"


def _sentence_break(rules: int) -> str:
    stops, closers, lower, upper = ".\\n…", "\"'”’»)\\]", "a-z", "A-Z"
    abbreviated, more = _after(_ABBREVIATIONS, flags="i"), ""
    if rules > 1:
        stops, closers, lower, upper = f"{stops}．", f"{closers}“‘«‹›」』）", _LOWER, _UPPER
        ordinal = "|".join(_after(_BEFORE_AN_ORDINAL, rf"\ \d{{{n}}}\.") for n in (1, 2))
        abbreviated += rf"""| {_after(_NEVER_LAST)}
          | (?=\s+\(?\d){_after(_BEFORE_A_NUMBER, flags="i")}
          | (?=\s+[^\s{upper}]){_after(_BEFORE_NO_CAPITAL, flags="i")}
          | (?<=\d\.)(?:{ordinal}|(?<!\d{{3}}\.)(?=\s+(?:{_AFTER_AN_ORDINAL})\b))
          | (?<=\b[{lower}]\.)(?:(?=\ [{lower}{upper}]\.)|(?<=\b[{lower}]\.\ .\.))  # "d. h."
          | (?<=\b[À-ÖØ-ÞА-Ю]\.)"""
        more = rf"""| (?<=[{_EAST_ASIAN}][.…．]) | (?<=[^\d][.…])(?=[{_EAST_ASIAN}])
          | (?<=．)(?!\d)"""
    return rf"""[{stops}{_ALWAYS_ENDS}](?:
        (?<=[{_ALWAYS_ENDS}])
      | (?<=\n)[^\S\n]*\n                       # a blank line; one line break is only wrapping
      | (?:(?<=[.…])(?=[{closers}]*(?:\s|$))
           (?<!(?<![\w'’])[A-HJ-Z]\.)(?<!\.[a-zA-Z]\.)  # nor after an initial, "U.S." or "e.g."
         | (?<=[{lower}]{{2}}\.)(?=[{upper}][{lower}\s])  # "the end.Then"
        )(?!{abbreviated}
        )
      {more}
    )"""


# Words

_EMOJI = r"[[\p{Extended_Pictographic}\p{Regional_Indicator}]--[©®™‼⁉]]"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}--[\ufe0f\u20e3]]"
_SINGLE_SIGNS = (
    r"|\p{Regional_Indicator}{1,2}"  # a flag; \X takes quadratic time on a run of them
    rf"|(?=[{UNSPACED}&&[\p{{L}}\p{{N}}]]|{_EMOJI})\X"
)
_SPACED_WORD = rf"(?<!\S)(?=\S*?[\p{{L}}\p{{N}}{_EMOJI}])\S+"


def _word(letter: str, joiners: str, rules: int) -> str:
    """Letters and digits, held together as in "didn't", "new_york", "1,000.5", "3/10" and "U.S".

    Version 2 adds "example.com", "C++" and "C#".
    """
    glue = (
        rf"(?<=[{joiners}])|(?<=[0-9].)(?=[0-9])"
        rf"|(?<=(?<!{letter})[a-zA-Z]\.)(?=[a-zA-Z](?!{letter}))"
    )
    marks, signs, ending = f"{joiners}.,/:", "", ""
    if rules > 1:
        glue += rf"|(?<=\.)(?=(?ai:{_DOMAINS})(?!{letter}))"
        signs = "+#"
        ending = r"(?:(?<=[a-zA-Z])\+\+(?![+a-zA-Z])|(?<=[a-zA-Z])"
        ending += rf"(?<!{letter}.)#(?![a-zA-Z#@*$%&]))?"
    rest = rf"(?:[{marks}](?:{glue}){letter}++)*{ending}"
    # Looking for a mark before entering the loop halves the time.
    return rf"{letter}++(?:(?![{marks}{signs}])|{rest})"
