"""A report's contents as one HTML file, and as image files."""

from pathlib import Path

from convpgds.analysis.frames import directions_of
from convpgds.networks.heads import MeanHead
from convpgds.report import figures
from convpgds.report.contents import Contents
from convpgds.report.page import PALETTE, embed_figure, save_figure, write_page


def write_report(path: Path, contents: Contents, title: str) -> None:
    predictor, images = contents.predictor, {}
    if directions_of(predictor):
        images["transitions"] = embed_figure(figures.transitions(contents))
        if predictor.n_filters > figures.MOST_NAMED:
            images["all_transitions"] = embed_figure(figures.transitions(contents, named=False))
    if contents.outcomes and not predictor.codebook.multilabel:
        matrix = figures.confusion(contents.outcomes, predictor.codebook.classes)
        images["confusion"] = embed_figure(matrix)
    write_page(
        path,
        "report/page.html",
        **vars(contents),
        heading=title,
        images=images,
        views=[*_explained_views(contents), "topics"],
        palette=PALETTE[2:] + PALETTE[:2],  # the first two mean for and against
        most_named=figures.MOST_NAMED,
        clip=figures.clip,
        scripts=["report.js"],
    )


def save_figures(folder: Path, contents: Contents, suffix: str) -> None:
    predictor, drawn = contents.predictor, {"topics": figures.topics(contents)}
    if directions_of(predictor):
        drawn["transitions"] = figures.transitions(contents)
        drawn["all_transitions"] = figures.transitions(contents, named=False)
        drawn["before_and_after"] = figures.neighbours(contents)
    if contents.outcomes and not predictor.codebook.multilabel:
        drawn["confusion"] = figures.confusion(contents.outcomes, predictor.codebook.classes)
    if passage := next((each for each in contents.passages if each.lines), None):
        for view in _explained_views(contents):
            drawn[f"document_{view}"] = figures.document(passage, view)
    for name, figure in drawn.items():
        save_figure(figure, folder / f"{name}.{suffix}")


def _explained_views(contents: Contents) -> list[str]:
    head = contents.predictor.model.head
    attends = head is not None and not isinstance(head, MeanHead)
    return ["evidence"] * contents.predictor.can_classify + ["attention"] * attends
