"""Self-contained HTML pages, and the figures in them. Users' text always stays text."""

import warnings
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

from cycler import cycler
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from convpgds import __version__
from convpgds.storage import atomic

# Okabe and Ito's colours, which colour-blind readers can tell apart, and two more.
PALETTE = "#0072b2 #d55e00 #009e73 #cc79a7 #e69f00 #56b4e9 #6a4c93 #8c6d31 #555555".split()  # noqa: SIM905

_STYLE: Any = {
    "text.parse_math": False,  # a label such as "$5 to $10" is not a formula
    "text.usetex": False,
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "convpgds",
    "font.size": 9,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a93a0",
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "legend.frameon": False,
    "savefig.dpi": 150,
}
_TEMPLATES = Environment(
    loader=PackageLoader("convpgds.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_page(path: Path, template: str, **values: Any) -> None:
    """Render `templates/<template>`, which extends `base.html`, to `path`."""
    page = _TEMPLATES.get_template(template).render(version=__version__, **values)
    with atomic(path) as partial:
        partial.write_text(page, "utf-8")


@contextmanager
def drawing(width: float, height: float) -> Iterator[Figure]:
    """A new figure, sized in inches. Draw inside the block: the style holds only there."""
    with rc_context(_STYLE):
        yield Figure((width, height), layout="constrained")


def embed_figure(figure: Figure, kind: str = "svg") -> str:
    """A data address for `<img src="...">`. Choose "png" for figures with very many marks."""
    media = "svg+xml" if kind == "svg" else kind
    return f"data:image/{media};base64,{b64encode(_render(figure, kind)).decode()}"


def save_figure(figure: Figure, path: Path) -> None:
    """Write a figure as .svg or .png, by the suffix of `path`."""
    with atomic(path) as partial:
        partial.write_bytes(_render(figure, path.suffix[1:]))


def _render(figure: Figure, kind: str) -> bytes:
    image = BytesIO()
    with rc_context(_STYLE), warnings.catch_warnings():
        if kind == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(image, format=kind, metadata={"Date": None})
    return image.getvalue()
