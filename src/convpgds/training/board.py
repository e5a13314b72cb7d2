"""Curves, themes, topics and transitions for TensorBoard."""

import html
import re
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from pytorch_lightning.loggers import TensorBoardLogger
from torch.utils.tensorboard import SummaryWriter

from convpgds.evaluation.coherence import TOP_WORDS
from convpgds.fitted.predictor import Predictor

TOPICS_SHOWN = 50
_MARKDOWN = re.compile(r"[\\`*_{}\[\]()!|~]")


class Board(TensorBoardLogger):
    """Lightning numbers a step from 0, and our checkpoints and messages count the steps done."""

    def log_metrics(self, metrics: Any, step: int | None = None) -> None:
        super().log_metrics({k: v for k, v in metrics.items() if k != "epoch"}, (step or 0) + 1)


def as_plain_text(text: str) -> str:
    """TensorBoard renders Markdown and HTML; users' words must be neither."""
    return _MARKDOWN.sub(lambda mark: f"&#{ord(mark[0])};", html.escape(" ".join(text.split())))


def show_result(out: Path, predictor: Predictor, metrics: dict[str, float]) -> None:
    """The finished themes and their scores, which rest on more text than a check's."""
    if predictor.themes and predictor.plan.trainer.extra.get("logger", True):
        step = int(metrics["train/steps"])
        with SummaryWriter(str(out / "tensorboard"), filename_suffix=".end") as writer:
            show_themes(writer, predictor, step)
            for name in (name for name in metrics if name.startswith("themes/")):
                writer.add_scalar(name, metrics[name], step)


def show_themes(writer: SummaryWriter, predictor: Predictor, step: int) -> None:
    rows = ["| theme | share | words | phrases |", "|---|---|---|---|"]
    for theme in predictor.themes:
        words = ", ".join(as_plain_text(each["word"]) for each in theme.words[:TOP_WORDS])
        phrases = "; ".join(as_plain_text(each["text"]) for each in theme.phrases[:5])
        rows.append(f"| {theme.id} | {theme.share:.1%} | {words} | {phrases} |")
    writer.add_text("themes/words", "\n".join(rows), step)


def show_topics(writer: SummaryWriter, predictor: Predictor, step: int) -> None:
    if predictor.themes:
        show_themes(writer, predictor, step)
    weights, phrases = predictor.usage
    rows = ["| topic | weight | phrases |", "|---|---|---|"]
    for k in np.argsort(weights)[::-1][:TOPICS_SHOWN]:
        listed = "; ".join(as_plain_text(phrase["text"]) for phrase in phrases[k][:5])
        rows.append(f"| {k} | {weights[k]:.4f} | {listed} |")
    writer.add_text("topics/phrases", "\n".join(rows), step)

    matrices = predictor.model.globals.transitions.cpu().numpy()
    for name, matrix in zip(("forward", "backward"), matrices, strict=False):
        image = colormaps["magma"](np.sqrt(matrix / matrix.max()))[:, :, :3]
        zoom = max(400 // len(matrix), 1)
        image = image.repeat(zoom, 0).repeat(zoom, 1)
        writer.add_image(f"transitions/{name}", image, step, dataformats="HWC")
