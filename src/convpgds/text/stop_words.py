"""`data.stop_words`: the English list, files and single words, in any mix."""

import re
from collections.abc import Sequence
from pathlib import Path

from convpgds.errors import UserError
from convpgds.io.tables import open_text

_SUFFIXES = (".txt", ".csv")

Given = str | tuple[str, ...] | None


def check_stop_words(given: Given) -> None:
    """Files are not opened yet, since a trained model needs them no longer."""
    if isinstance(given, str) and not (given in ("", "english") or _is_file(given) or "/" in given):
        raise UserError(
            f"data.stop_words is {given!r}; give english, a .txt file of words, or a list, such as "
            "[english,phone]."
        )


def stop_words_of(given: str | Sequence[str] | None, rules: int) -> list[str]:
    if isinstance(given, str) and given:
        return _english() if given == "english" else _read(given)
    words = []
    for item in given or ():
        stands_for_many = rules > 1 and (item == "english" or _is_file(item))
        words += stop_words_of(item, rules) if stands_for_many else [item]
    return words


def with_absolute_paths(given: Given, rules: int) -> Given:
    def absolute(name: str) -> str:
        return str(Path(name).expanduser().resolve())

    if isinstance(given, tuple):
        return tuple(absolute(x) if rules > 1 and _is_file(x) else x for x in given)
    return absolute(given) if given and given != "english" else given


def _is_file(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES)


def _english() -> list[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return sorted(ENGLISH_STOP_WORDS)


def _read(name: str) -> list[str]:
    """Words between spaces, commas or lines. Published lists start comments with `#` or `|`."""
    try:
        with open_text(Path(name).expanduser(), "utf-8") as file:
            text = re.sub(r"(?<!\S)[#|][^\r\n]*", "", file.read())
    except UserError as error:
        cause = f"Save {name} as UTF-8." if isinstance(error.__cause__, UnicodeError) else error
        raise UserError(f"Cannot use data.stop_words. {cause}") from error
    return [word.strip("'") for word in re.findall(r'[^\s,;"\[\]]+', text)]
