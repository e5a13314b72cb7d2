"""The figures that `figures=DIR` saves. The page draws its own."""

from collections.abc import Iterator

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.ticker import PercentFormatter

from convpgds.analysis import frames
from convpgds.analysis.explanation import explain
from convpgds.report.contents import Contents
from convpgds.report.document_figure import document_figure
from convpgds.report.drawing import PALETTE, clip, drawing
from convpgds.report.payload import MOST_NAMED
from convpgds.report.reasons import attends
from convpgds.report.scores import Outcomes
from convpgds.report.topics import NEIGHBOURS

NAMES = (
    "themes",
    "topics",
    "transitions",
    "all_transitions",
    "before_and_after",
    "confusion",
    "document_evidence",
    "document_attention",
)

_MOST_THEMES = 60


def draw_all(contents: Contents) -> Iterator[tuple[str, Figure]]:
    """Those of `NAMES` that the model and the data allow."""
    predictor, outcomes = contents.predictor, contents.scores.outcomes
    if contents.themes:
        shown = [theme for theme in contents.themes if not theme["hidden"]][:_MOST_THEMES]
        bars = {f"{clip(t['name'], 60)} [{t['id']}]": t["share"] for t in shown}
        yield "themes", shares(bars, "Themes", "Share of the average document")
    bars = {
        f"{clip(' | '.join(each['text'] for each in t.phrases[:3]), 60)} [{t.id}]": t.weight
        for t in contents.topics[:MOST_NAMED]
    }
    yield "topics", shares(bars, "The heaviest phrase topics", "Share of the text")
    if frames.directions_of(predictor):
        yield "transitions", transitions(contents)
        yield "all_transitions", transitions(contents, named=False)
        yield "before_and_after", neighbours(contents)
    if outcomes and not predictor.codebook.multilabel:
        yield "confusion", confusion(outcomes, predictor.codebook.classes)
    rows = [record["row"] for record in contents.documents if "why" in record and record["words"]]
    if rows and contents.corpus is not None:
        why = next(explain(predictor, contents.corpus, np.array(rows[:1])))
        for view in ["evidence", "attention"][: 1 + attends(predictor)]:
            yield f"document_{view}", document_figure(why, view)


def shares(bars: dict[str, float], title: str, label: str) -> Figure:
    with drawing(9, 1.1 + 0.27 * len(bars)) as figure:
        axes = figure.subplots()
        axes.barh(range(len(bars)), list(bars.values()), color=PALETTE[0])
        axes.set_yticks(range(len(bars)), list(bars))
        axes.set(title=title, xlabel=label, ylim=(len(bars) - 0.4, -0.6))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def transitions(contents: Contents, named: bool = True) -> Figure:
    """A heat map for each chain: of the heaviest topics by name, or of all in order of id."""
    directions, n_filters = frames.directions_of(contents.predictor), contents.predictor.n_filters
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
                axes.set_yticks(
                    range(len(ids)), [f"{clip(contents.name_of(k))} [{k}]" for k in ids]
                )
                axes.tick_params(length=0, labelsize=8)
        figure.suptitle("Which topic stands next to which")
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
        axes.set_title(f"The chance of each topic in the sentences around topic {topic.id}")
        phrases = [clip(each["text"], 20) for each in topic.phrases[:3]]
        box = {"boxstyle": "round,pad=0.6", "facecolor": "#e5f1f8", "edgecolor": PALETTE[0]}
        lines = "\n".join([f"Topic {topic.id}", *phrases])
        axes.text(0, 0, lines, ha="center", va="center", bbox=box)
        for side, title, links in ((-1, "Before", topic.before), (1, "After", topic.after)):
            align = "left" if side > 0 else "right"
            axes.text(1.25 * side, -NEIGHBOURS / 2 - 0.3, title, ha=align, weight="bold")
            for place, (k, share) in enumerate(links):
                y = place - (len(links) - 1) / 2
                label = f"{clip(contents.name_of(k))} [{k}]  {share:.1%}"
                axes.text(1.25 * side, y, label, ha=align, va="center")
                start, end = [(0.36 * side, y / 6), (1.2 * side, y)][::side]
                arrow = FancyArrowPatch(start, end, arrowstyle="-|>", mutation_scale=12)
                arrow.set(linewidth=0.5 + 4 * share / most, color=PALETTE[0])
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
        figure.suptitle("Documents by class; darker is more of a row", size=10)
        axes.set(xlabel="Predicted class", ylabel="Given class")
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    return figure
