"""Figures for files, in one style. Users' text always stays text."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from convpgds.io.storage import atomic

# Okabe and Ito's colours, which colour-blind readers can tell apart, and two more.
PALETTE = "#0072b2 #d55e00 #009e73 #cc79a7 #e69f00 #56b4e9 #6a4c93 #8c6d31 #555555".split()  # noqa: SIM905

_STYLE: Any = {
    "text.parse_math": False,  # a label such as "$5 to $10" is not a formula
    "text.usetex": False,
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "convpgds",
    "font.size": 9,
    "axes.prop_cycle": f"cycler(color={[colour[1:] for colour in PALETTE]})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a93a0",
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "legend.frameon": False,
    "savefig.dpi": 150,
}
_MISSING_GLYPH = re.compile(r"Glyph (\d+) .*missing from font\(s\) (.*)\.")


@contextmanager
def drawing(width: float, height: float) -> Iterator[Figure]:
    """A new figure, sized in inches. Draw inside the block: the style holds only there."""
    with rc_context(_STYLE):
        yield Figure((width, height), layout="constrained")


def save_figures(figures: dict[Path, Figure]) -> str | None:
    """As .svg or .png, by each path's suffix. Returns a warning if a PNG lacks any letter."""
    missing: dict[str, str] = {}
    for path, figure in figures.items():
        image = BytesIO()
        with rc_context(_STYLE), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            figure.savefig(image, format=path.suffix[1:], metadata={"Date": None})
        with atomic(path) as partial:
            partial.write_bytes(image.getvalue())
        if path.suffix.lower() == ".png":  # an SVG leaves its letters to whatever shows it
            found = filter(None, (_MISSING_GLYPH.match(str(each.message)) for each in caught))
            missing |= {chr(int(match[1])): match[2] for match in found}
    if not missing:
        return None
    return (
        f"The font {min(missing.values())} lacks {len(missing)} of the letters, such as "
        f"{' '.join(list(missing)[:5])}, so a PNG shows boxes for them. An SVG has every script."
    )


def clip(text: str, length: int = 24) -> str:
    """One line of printable text, which any image format can hold."""
    text = " ".join(printable(text).split())
    return text if len(text) <= length else text[: length - 1] + "…"


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
