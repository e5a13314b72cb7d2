"""A document's first lines as a figure, coloured by evidence or by attention."""

import unicodedata
from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from convpgds.analysis.explanation import Explanation
from convpgds.report.drawing import PALETTE, clip, drawing, printable

_FOR, _AGAINST = PALETTE[:2]
_LINE_CELLS, _MOST_LINES = 110, 45


class _Line(NamedTuple):
    number: float | None  # the sentence's own, on its first line
    pieces: list[tuple[int, str, float]]  # column, wording, and its value from -1 to 1


def document_figure(why: Explanation, view: str) -> Figure:
    """`view` is "evidence" or "attention"."""
    evidence = view == "evidence"
    lines = _wrapped(why, evidence)[:_MOST_LINES]
    with drawing(9.3, 0.6 + 0.22 * len(lines)) as figure:
        axes = figure.subplots()
        axes.set(xlim=(-8, _LINE_CELLS + 4), ylim=(len(lines) - 0.4, -0.6))
        axes.set_axis_off()
        what = f"evidence for (blue) and against (orange) {clip(why.label)}" if evidence else view
        axes.set_title(f"Document {clip(why.id)}: {what}")
        for y, (number, pieces) in enumerate(lines):
            if number is not None:
                text = f"{number:+.2f}" if evidence else f"{number:.0%}"
                axes.text(-2, y, text, ha="right", va="center", color="#5d6878")
            for x, wording, value in pieces:
                colour = to_rgba(_FOR if value > 0 else _AGAINST, 0.55 * abs(value))
                box = {"facecolor": colour, "edgecolor": "none", "pad": 1}
                axes.text(x, y, wording, family="monospace", va="center", bbox=box)
    return figure


def _wrapped(why: Explanation, evidence: bool) -> list[_Line]:
    """On a grid of characters. Each sentence starts a line."""
    column, words = "share" if evidence else "attention", why.words
    values = words[column]
    most = values.abs().max() if evidence else values.groupby(words["sentence"]).transform("max")
    words, lines = words.assign(value=np.nan_to_num(values / most)), list[_Line]()
    for t, (done, stop, number) in enumerate(why.sentences[["start", "end", column]].values):
        pieces = []
        for start, end, value in words[words["sentence"] == t][["start", "end", "value"]].values:
            pieces += [
                (why.text[int(done) : int(start)], None),
                (why.text[int(start) : int(end)], value),
            ]
            done = end
        lines.append(_Line(number, []))
        x = 0
        for text, value in [*pieces, (why.text[int(done) : int(stop)], None)]:
            wording = printable(text)[:_LINE_CELLS]
            cells = sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in wording)
            if x + cells > _LINE_CELLS + 3 * (value is None):  # punctuation stays with its word
                lines.append(_Line(None, []))
                x = 0
            if wording.strip():
                indent = len(wording) - len(wording.lstrip())
                lines[-1].pieces.append((x + indent, wording.strip(), value or 0))
            x += cells
        if len(lines) >= _MOST_LINES:
            break
    return lines
