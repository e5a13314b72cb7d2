"""Self-contained HTML pages, and the figures in them. Users' text always stays text."""

import warnings
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from convpgds import __version__
from convpgds.storage import atomic

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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
_TEMPLATES = Environment(
    loader=PackageLoader("convpgds.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(template: str, scripts: Sequence[str] = (), **values: Any) -> str:
    """`templates/<template>`, which extends `base.html`. No script but `scripts` can run in it."""
    folder = files("convpgds.report") / "templates"
    sources = [(folder / name).read_text("utf-8") for name in ("frame.js", *scripts)]
    script = "\n".join(['"use strict";', *sources])
    digest = b64encode(sha256(script.encode()).digest()).decode()
    own = {"version": __version__, "script": script, "script_hash": digest}
    return _TEMPLATES.get_template(template).render(values | own)


def write_page(path: Path, template: str, **values: Any) -> None:
    save_page(path, render_page(template, **values))


def save_page(path: Path, page: str) -> None:
    with atomic(path) as partial:
        partial.write_text(page, "utf-8")


@contextmanager
def drawing(width: float, height: float) -> Iterator["Figure"]:
    """A new figure, sized in inches. Draw inside the block: the style holds only there."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE):
        yield Figure((width, height), layout="constrained")


def embed_figure(figure: "Figure", kind: str = "svg") -> str:
    """A data address for `<img src="...">`. Choose "png" for figures with very many marks."""
    media = "svg+xml" if kind == "svg" else kind
    return f"data:image/{media};base64,{b64encode(_render(figure, kind)).decode()}"


def save_figure(figure: "Figure", path: Path) -> None:
    """Write a figure as .svg or .png, by the suffix of `path`."""
    with atomic(path) as partial:
        partial.write_bytes(_render(figure, path.suffix[1:]))


def _render(figure: "Figure", kind: str) -> bytes:
    from matplotlib import rc_context

    image = BytesIO()
    with rc_context(_STYLE), warnings.catch_warnings():
        if kind == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(image, format=kind, metadata={"Date": None})
    return image.getvalue()
