"""Self-contained HTML pages. Users' text always stays text."""

from base64 import b64encode
from collections.abc import Sequence
from contextlib import AbstractContextManager
from hashlib import sha256
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from convpgds import __version__
from convpgds.errors import UserError
from convpgds.io.runs import Inputs, claim_path
from convpgds.io.storage import atomic

TEMPLATES = Path(__file__).parent / "templates"

_JINJA = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(template: str, scripts: Sequence[str] = (), **values: Any) -> str:
    """`templates/<template>`, which extends `base.html`. No script but `scripts` can run in it."""
    sources = [(TEMPLATES / name).read_text("utf-8") for name in ("frame.js", *scripts)]
    script = "\n".join(['"use strict";', *sources])
    digest = b64encode(sha256(script.encode()).digest()).decode()
    own = {"version": __version__, "script": script, "script_hash": digest}
    return _JINJA.get_template(template).render(values | own)


def write_page(path: Path, template: str, **values: Any) -> None:
    save_page(path, render_page(template, **values))


def claim_page(
    path: Path | str, overwrite: bool, inputs: Inputs = ()
) -> AbstractContextManager[Path]:
    """Python takes any name for a page, so a model's own file is easily given by mistake."""
    if Path(path).expanduser().is_file() and is_zipfile(Path(path).expanduser()):
        raise UserError(f"{path} is a checkpoint or an archive, which a page never replaces.")
    return claim_path(path, overwrite, inputs)


def save_page(path: Path, page: str) -> None:
    with atomic(path) as partial:
        partial.write_text(page, "utf-8")
