"""Words in the scripts that are written without spaces, by ICU's dictionaries."""

import re
from collections.abc import Iterator

import regex

SEGMENTED = r"[\p{Han}\p{Hiragana}\p{Katakana}ーｰ\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"

_NUMBER = "[๐-๙]+|[໐-໙]+|[០-៩]+|[၀-၉]+"
_RUN = rf"(?P<run>(?:(?=[{SEGMENTED}&&[\p{{L}}\p{{Nl}}]])\X\p{{M}}*){{1,1000}})|{_NUMBER}"
_HINT = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u9fff\ua9e0-\ua9ff\uaa60-\uaa7f\uf900-\ufaff"
    "\uff66-\uff9d\U00016fe3-\U0001b16f\U00020000-\U0003ffff]"
)
"""Far faster than _RUN, and found in any text that has one."""
_WHOLE = regex.compile(r"(?s).+")


class Segmenter:
    """Stands in for a pattern of words, and finds the same ones outside these scripts."""

    def __init__(self, word: regex.Pattern) -> None:
        self._word = word
        self._run_or_word = regex.compile(f"{_RUN}|{word.pattern}", regex.V1)

    def findall(self, text: str) -> list[str]:
        if not _HINT.search(text):
            return self._word.findall(text)
        return [match[0] for match in self._segmented(text)]

    def finditer(self, text: str) -> Iterator[regex.Match]:
        return self._segmented(text) if _HINT.search(text) else self._word.finditer(text)

    def _segmented(self, text: str) -> Iterator[regex.Match]:
        from icu4py.breakers import WordBreaker

        for match in self._run_or_word.finditer(text):
            start = match.start()
            # The breaker's own offsets count UTF-16's units, so lengths are added up here.
            for word in WordBreaker(match[0], "und") if match["run"] else [match[0]]:
                yield _WHOLE.match(text, start, start := start + len(word))
