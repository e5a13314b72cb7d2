"""A report's contents as one HTML page."""

from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import numpy as np

from convpgds.report.contents import Contents
from convpgds.report.page import TEMPLATES, claim_page, render_page, save_page
from convpgds.report.payload import to_json

_FOLDERS = "state", "parts", "charts", "views"  # of scripts, in the order in which they run


@dataclass(frozen=True)
class Page:
    """A report. A notebook shows it inline, in a frame that cannot reach the notebook."""

    html: str = field(repr=False)

    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        with claim_page(path, overwrite) as claimed:
            save_page(claimed, self.html)

    def _repr_html_(self) -> str:
        return (
            '<iframe title="Report" sandbox="allow-scripts allow-downloads" '
            f'style="width: 100%; height: 760px; border: 0" srcdoc="{escape(self.html)}"></iframe>'
        )


def to_page(contents: Contents, title: str | None = None) -> Page:
    folders = (TEMPLATES / "report" / name for name in _FOLDERS)
    paths = [path for folder in folders for path in sorted(folder.glob("*.js"))]
    scripts = [*(str(path.relative_to(TEMPLATES)) for path in paths), "report/routes.js"]
    heading = title or ("What the documents are about" if contents.themes else "Phrase topics")
    values = {"heading": heading, "facts": _facts(contents), "data": to_json(contents)}
    return Page(render_page("report/page.html", scripts, contents=contents, **values))


def write_report(path: Path, contents: Contents, title: str | None = None) -> None:
    save_page(path, to_page(contents, title).html)


def _facts(contents: Contents) -> list[str]:
    corpus, predictor = contents.corpus, contents.predictor
    counts = {"word": predictor.word_counts.sum()}
    if corpus is not None:
        counts = {"document": len(corpus), "word": corpus.token_counts.sum()}
    facts = [f"{n:,} {noun}{'s' * int(n != 1)}" for noun, n in counts.items()]
    if corpus is not None and (n_blank := np.sum(~corpus.readable(np.arange(len(corpus))))):
        facts[0] += f" ({n_blank:,} with no known word)"
    return facts
