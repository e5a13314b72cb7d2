"""Text that comes as a list: of tokens, of sentences, or of sentences of tokens."""

from collections.abc import Mapping

from convpgds.text.patterns import SENTENCE_END


def joined(value: object) -> str:
    """One string, in which listed sentences stay marked. A TypeError says what else was found."""
    if not isinstance(value, list | tuple):
        return _string(value)
    items = [_sentence(item) for item in value]
    nested = any(isinstance(item, list | tuple) for item in value)
    spaced = any(" " in item for item in items)
    if nested or spaced or _are_punctuated(items):
        return "".join(item.replace(SENTENCE_END, "\n") + SENTENCE_END for item in items)
    return " ".join(items)


def _are_punctuated(items: list[str]) -> bool:
    """As sentences of one word are, and those of a script without spaces."""
    worded = [item for item in items if any(map(str.isalnum, item))]
    return bool(worded) and not any(item[-1].isalnum() for item in worded)


def _sentence(value: object) -> str:
    return " ".join(map(_sentence, value)) if isinstance(value, list | tuple) else _string(value)


def _string(value: object) -> str:
    if isinstance(value, Mapping):
        raise TypeError(f"an object with the keys {', '.join(map(repr, list(value)[:5]))}")
    if value is not None and not isinstance(value, str):
        raise TypeError(f"a {type(value).__name__}")
    return value or ""
