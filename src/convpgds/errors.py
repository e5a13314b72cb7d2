"""The error that commands show as one message, with no traceback."""

import re
from collections.abc import Collection
from numbers import Integral

# Control characters, line and direction overrides, and halves of a character
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


class UserError(ValueError):
    """Bad input or settings. The message names the cause and, where there is one, the fix."""


class Interrupted(KeyboardInterrupt):
    """A signal ended a run, which first saved its state or tidied up."""

    def __init__(self, message: str, signal: int) -> None:
        super().__init__(message)
        self.exit_status = 128 + signal


def printable(text: object, keep: str = "") -> str:
    r"""Users' text for a terminal or an SVG: an escape code becomes the four characters `\x1b`.

    Characters in `keep`, such as the line breaks of a whole message, are left alone.
    """
    return _UNPRINTABLE.sub(lambda m: m[0] if m[0] in keep else ascii(m[0])[1:-1], str(text))


def check_choice(name: str, value: object, allowed: Collection[object]) -> None:
    """Refuse a setting that is not one of `allowed`."""
    if value not in allowed:
        raise UserError(f"{name} is {value!r}; choose from {', '.join(map(str, allowed))}.")


def check_count(name: str, value: object, least: int = 1, most: int | None = None) -> None:
    """Refuse a setting that is not a whole number from `least` to `most`."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or not least <= value <= (most or value):  # type: ignore[operator]
        span = f"from {least} to {most:,}" if most else f"of at least {least}"
        raise UserError(f"{name} is {value!r}; it must be a whole number {span}.")
