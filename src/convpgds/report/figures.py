"""The report's figures, for the page and for saving."""

import unicodedata

import numpy as np
from matplotlib.colors import PowerNorm, to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.ticker import PercentFormatter

from convpgds.analysis import frames
from convpgds.report.contents import NEIGHBOURS, Contents
from convpgds.report.page import PALETTE, drawing
from convpgds.report.passages import Passage, Word
from convpgds.report.scores import Outcomes

MOST_NAMED = 24
"""Topics or classes on one labelled axis."""

_FOR, _AGAINST = PALETTE[:2]
_LINE_CELLS, _MOST_LINES = 110, 45
_Row = tuple[int | None, list[tuple[int, str, Word | None]]]


def clip(text: str, length: int = 24) -> str:
    """One line of printable text, which any image format can hold."""
    text = " ".join(_printable(text).split())
    return text if len(text) <= length else text[: length - 1] + "…"


def topics(contents: Contents) -> Figure:
    """The heaviest topics, with their best phrases."""
    shown = contents.topics[:MOST_NAMED]
    with drawing(9, 0.8 + 0.27 * len(shown)) as figure:
        axes = figure.subplots()
        axes.barh(range(len(shown)), [topic.weight for topic in shown], color=_FOR)
        phrases = (" | ".join(each["text"] for each in topic.phrases[:3]) for topic in shown)
        labels = [f"{clip(text, 60)} [{t.id}]" for text, t in zip(phrases, shown, strict=True)]
        axes.set_yticks(range(len(shown)), labels)
        axes.set(xlabel="Share of the text", ylim=(len(shown) - 0.4, -0.6))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def transitions(contents: Contents, named: bool = True) -> Figure:
    """A heat map for each chain: of the heaviest topics by name, or of all in order of id."""
    directions, n_filters = frames.directions_of(contents.predictor), len(contents.names)
    ids = [topic.id for topic in contents.topics[:MOST_NAMED]] if named else range(n_filters)
    matrices = [frames.transitions(contents.predictor, each).loc[ids, ids] for each in directions]
    # The diagonal often dwarfs the rest, so the colours stop at the largest other entry.
    others = np.array(matrices) * (1 - np.eye(len(ids)))
    norm = PowerNorm(0.5, 0, others.max() or 1)
    with drawing(2 + 4.6 * len(directions), 5.2) as figure:
        panels = figure.subplots(1, len(directions), sharey=True, squeeze=False)[0]
        for axes, direction, matrix in zip(panels, directions, matrices, strict=True):
            image = axes.imshow(matrix, cmap="Blues", norm=norm, aspect="auto")
            axes.set_title(direction.capitalize())
            axes.set_xlabel(f"Topic of the {frames.DIRECTIONS[direction]} sentence")
            axes.spines[:].set_visible(False)
            if named:
                axes.set_xticks(range(len(ids)), map(str, ids), rotation=90)
                axes.set_yticks(range(len(ids)), [f"{clip(contents.names[k])} [{k}]" for k in ids])
                axes.tick_params(length=0, labelsize=8)
        panels[0].set_ylabel("Topic of a sentence")
        figure.colorbar(image, ax=panels, extend="max", aspect=35, pad=0.02, label="Probability")
    return figure


def neighbours(contents: Contents) -> Figure:
    """What comes before and after the chosen topic."""
    topic = contents.chosen
    most = max((share for _, share in topic.before + topic.after), default=1)
    with drawing(10, 3.2) as figure:
        axes = figure.subplots()
        axes.set(xlim=(-2.4, 2.4), ylim=(NEIGHBOURS / 2, -NEIGHBOURS / 2 - 0.7))
        axes.set_axis_off()
        phrases = [clip(each["text"], 20) for each in topic.phrases[:3]]
        box = {"boxstyle": "round,pad=0.6", "facecolor": "#e5f1f8", "edgecolor": _FOR}
        lines = "\n".join([f"Topic {topic.id}", *phrases])
        axes.text(0, 0, lines, ha="center", va="center", bbox=box)
        for side, title, links in ((-1, "Before", topic.before), (1, "After", topic.after)):
            align = "left" if side > 0 else "right"
            axes.text(1.25 * side, -NEIGHBOURS / 2 - 0.3, title, ha=align, weight="bold")
            for place, (k, share) in enumerate(links):
                y = place - (len(links) - 1) / 2
                label = f"{clip(contents.names[k])} [{k}]  {share:.1%}"
                axes.text(1.25 * side, y, label, ha=align, va="center")
                start, end = [(0.36 * side, y / 6), (1.2 * side, y)][::side]
                arrow = FancyArrowPatch(start, end, arrowstyle="-|>", mutation_scale=12)
                arrow.set(linewidth=0.5 + 4 * share / most, color=_FOR)
                axes.add_patch(arrow)
    return figure


def confusion(outcomes: Outcomes, classes: list[str]) -> Figure:
    """The most frequent classes. A cell's colour is its share of all documents of its row."""
    shown = np.sort(outcomes.by_class().index[:MOST_NAMED])
    whole, names = outcomes.confusion(), [clip(classes[number], 18) for number in shown]
    counts = whole[np.ix_(shown, shown)]
    shares = counts / whole.sum(1, keepdims=True)[shown].clip(1)
    side = 2.6 + 0.26 * len(shown)
    with drawing(side + 0.3, side) as figure:
        axes = figure.subplots()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for i, j in np.argwhere(counts if len(shown) > 6 else counts >= 0):
            ink = "white" if shares[i, j] > 0.55 else "black"
            size = 7 if len(shown) > 6 else 10
            axes.text(j, i, f"{counts[i, j]:,}", ha="center", va="center", size=size, color=ink)
        axes.set_xticks(range(len(shown)), names, rotation=90 * (len("".join(names)) > 24))
        axes.set_yticks(range(len(shown)), names)
        axes.set(xlabel="Predicted class", ylabel="Given class")
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    return figure


def document(passage: Passage, view: str) -> Figure:
    """A document's first lines, coloured by `evidence` or by `attention`."""
    assert passage.explanation is not None
    rows = _wrapped(passage)[:_MOST_LINES]
    with drawing(9.3, 0.6 + 0.22 * len(rows)) as figure:
        axes = figure.subplots()
        axes.set(xlim=(-8, _LINE_CELLS + 4), ylim=(len(rows) - 0.4, -0.6))
        axes.set_axis_off()
        label = clip(passage.explanation.label)
        what = f"evidence for (blue) and against (orange) {label}" if view == "evidence" else view
        axes.set_title(f"Document {clip(passage.id)}: {what}")
        for y, (sentence, words) in enumerate(rows):
            if sentence is not None:
                line = passage.lines[sentence]
                number = f"{line.share:+.2f}" if view == "evidence" else f"{line.attention:.0%}"
                axes.text(-2, y, number, ha="right", va="center", color="#5d6878")
            for x, wording, word in words:
                value = getattr(word, view, 0)
                colour = to_rgba(_FOR if value > 0 else _AGAINST, 0.55 * abs(value))
                box = {"facecolor": colour, "edgecolor": "none", "pad": 1}
                axes.text(x, y, wording, family="monospace", va="center", bbox=box)
    return figure


def _wrapped(passage: Passage) -> list[_Row]:
    """Rows of words on a grid of characters. A sentence's first row carries its number."""
    rows: list[_Row] = []
    for number, line in enumerate(passage.lines):
        rows.append((number, []))
        x = 0
        pieces = [each for word in line.words for each in ((word.gap, None), (word.text, word))]
        for text, word in [*pieces, (line.closing, None)]:
            wording = _printable(text)[:_LINE_CELLS]
            cells = sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in wording)
            if x + cells > _LINE_CELLS + 3 * (word is None):  # punctuation stays with its word
                rows.append((None, []))
                x = 0
            if wording.strip():
                rows[-1][1].append(
                    (x + len(wording) - len(wording.lstrip()), wording.strip(), word)
                )
            x += cells
    return rows


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
