"""Signatures, disclaimers and the fixed parts of forms, which repeat but are no subject."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from statistics import median

LEAST_TEXTS, LEAST_SHARE = 5, 0.002  # that must hold a passage
LEAST_WORDS = 3  # repeated ones in such a text, and as many of its own
MOST_ELSEWHERE = 0.25  # of the uses of a passage's most peculiar word
MOST_PASSAGES = 500

_PASSAGE = re.compile(r"(?:[^\n\r|.!?:。！？：]|[.!?:](?=[^\s.!?:]))+[.!?:。！？：]*")
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W\d_]+")  # Chinese goes by characters
_ASCII_WORD = re.compile("[a-z]+")  # the same, several times as fast
_ADDRESS = re.compile(r"(?<!\S)(?:https?://|www\.|@)\S+")

Words = tuple[str, ...]


@dataclass(frozen=True)
class Boilerplate:
    """Lines and sentences, known only by hashes of their words, since signatures hold names."""

    hashes: tuple[int, ...] = ()

    def strip(self, text: str) -> str:
        """Spaces take a passage's place, so no offset moves. A text with no other word is kept."""

        def blanked(passage: re.Match[str]) -> str:
            return " " * len(passage[0]) if _hash(_words(passage[0])) in self._known else passage[0]

        rest = _PASSAGE.sub(blanked, text) if self.hashes else text
        return rest if rest == text or _words(rest) else text

    @cached_property
    def _known(self) -> frozenset[int]:
        return frozenset(self.hashes)


def find_boilerplate(texts: Iterable[str]) -> Boilerplate:
    """The passages that many texts repeat word for word, beside words of their own.

    People put a subject in many ways, and nobody rephrases a signature. So a passage must have a
    word that is rare outside repeated passages, and must not be all that anyone wrote.
    """
    distinct = {frozenset(filter(None, map(_words, _PASSAGE.findall(text)))) for text in texts}
    holders = Counter(passage for passages in distinct for passage in passages)
    least = max(LEAST_TEXTS, LEAST_SHARE * len(distinct))
    repeated = {passage for passage, n in holders.items() if n >= least}
    elsewhere = Counter(word for passage in holders.keys() - repeated for word in passage)
    company: dict[Words, list[int]] = defaultdict(list)
    for passages in distinct:
        parts = sum(map(len, passages & repeated)), sum(map(len, passages - repeated))
        for passage in passages & repeated:
            company[passage].append(min(parts))
    found = [
        passage
        for passage in repeated
        if frozenset([passage]) not in distinct
        and median(company[passage]) >= LEAST_WORDS
        and min(elsewhere[word] for word in passage) <= MOST_ELSEWHERE * holders[passage]
    ]
    found.sort(key=lambda passage: (-holders[passage] * len(passage), passage))
    return Boilerplate(tuple(map(_hash, found[:MOST_PASSAGES])))


def _hash(words: Words) -> int:
    return int.from_bytes(blake2b(" ".join(words).encode(), digest_size=5).digest())


def _words(passage: str) -> Words:
    if "@" in passage or "://" in passage or "www." in passage:
        passage = _ADDRESS.sub("", passage)
    return tuple((_ASCII_WORD if passage.isascii() else _WORD).findall(passage.casefold()))
