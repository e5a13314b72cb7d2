"""The text commands' settings. A docstring opens `--help`, and a comment explains its key there."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from convpgds.config.request import Request
from convpgds.config.run import EvaluationSettings
from convpgds.config.schema import Command, Config, inherit, keys_of, to_plain
from convpgds.errors import UserError
from convpgds.io.runs import newest
from convpgds.io.staging import folder_of
from convpgds.io.validation import Count, Names, Place, Share, Text, Whole, ending
from convpgds.text.settings import DataSettings

Json = Annotated[Place, ending(".json")]

# These describe one launch and not the model, so a resumed run does not inherit them.
_OF_THIS_LAUNCH = ["out", "resume", "overwrite", "backend", "cuda_graph", "imports"]
_OF_THIS_LAUNCH += ["trainer.max_time"]
_OF_THIS_LAUNCH += [f"trainer.{key}" for key in ("accelerator", "devices", "num_nodes", "strategy")]


@dataclass(frozen=True, kw_only=True)
class Train(Request):
    """convpgds train data.path=reviews.csv out=runs/reviews

    Choose a group's option as in `model=cpfa`, and set a key as in `model.filters=100`.
    """

    @classmethod
    def from_config(cls, config: Config, given: Sequence[str]) -> Self:
        """A resumed run has its checkpoint's settings, except those that are given."""
        if not (config.get("resume") and isinstance(config["resume"], str)):
            return super().from_config(config, given)
        from convpgds.fitted.checkpoint import plan_of, read_checkpoint

        path = newest(Path(os.path.expanduser(config["resume"])))  # noqa: PTH111
        config["resume"] = str(path)
        plan = plan_of(read_checkpoint(path))
        stored = {key: value for key, value in to_plain(plan).items() if key in keys_of(cls)}
        if "out" not in given and path.parent.name == "checkpoints":
            config["out"] = str(folder_of(path))
        keys = [key for key in given if key != "trainer"]  # trainer=gpu must not reset the length
        if {"trainer.max_steps", "trainer.max_epochs"} & set(keys):  # either replaces the old end
            keys += ["trainer.max_steps", "trainer.max_epochs"]
        if "experiment" not in given:  # a preset names every setting
            config = inherit(cls.defaults(given) | stored, config, keys + _OF_THIS_LAUNCH)
        return super().from_config(config, [*given, "data"]).with_rules(plan.data.rules)


@dataclass(frozen=True, kw_only=True)
class WithPage:
    """What `explore` and `report` both take. `report.contents.check_page` checks their ranges."""

    title: Text | None = None  # the report's heading
    include_text: bool = True  # false leaves documents, sentences, ids and columns off the page
    documents: int | None = None  # how many the page holds, up to 3,000; null is as many as fit
    period: str | int = "auto"  # of the trends: day, week, month, quarter, year or decade
    date_order: str | None = None  # dmy, mdy or ymd, for dates such as 03/04/2024
    formula: Text | None = None  # shows the effects of columns, such as 'treatment + party'

    @property
    def page(self) -> dict[str, Any]:
        """As `check_page` and `gather` take them."""
        dating = {"period": self.period, "date_order": self.date_order}
        return {"n_documents": self.documents, "include_text": self.include_text, **dating}


@dataclass(frozen=True, kw_only=True)
class Explore(WithPage, Train):
    """convpgds explore data.path=articles.csv out=runs/articles

    Learns from every row and from no label, and writes themes.json, documents.csv and report.html.
    The columns of data.keep go to documents.csv, and never to the page.
    model.themes=N sets the number of themes, and inference.chains=3 measures their stability.
    Sizes and sampler settings that you leave alone follow from the text: see docs/themes.md.
    """

    GROUPS: ClassVar = Train.GROUPS | {"loss": "unsupervised", "inference": None}
    COMMAND: ClassVar = "explore"

    @property
    def design(self) -> tuple[str, ...]:
        return ("weight", "cluster") if self.formula else ()

    @classmethod
    def presets(cls, given: Sequence[str]) -> list[str]:
        names_a_method = {"inference", "inference.method", "experiment"} & set(given)
        return ["explore", "with_themes", *([] if names_a_method else ["themes_by_gibbs"])]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.model.themes:
            raise UserError("explore needs themes. For the model without them, use `train`.")


@dataclass(frozen=True, kw_only=True)
class WithCheckpoint(Command):
    ckpt: Place
    imports: Names = ()  # modules that hold your own encoder or head
    overwrite: bool = False  # replace files that exist; never an input

    @property
    def outputs(self) -> list[Path]:
        """The single files that the command writes."""
        return list(filter(None, [getattr(self, "out", None)]))

    def named(self, group: str) -> dict[str, Any]:
        """What the user gave in `group`. The checkpoint knows the rest."""
        own = getattr(self, group, None)
        if own is None:
            return {}
        values, usual = to_plain(own), to_plain(type(own)())
        by_yaml = [] if group in self.given else [k for k in usual if values[k] != usual[k]]
        return {k: getattr(own, k) for k in usual if k in by_yaml or f"{group}.{k}" in self.given}


@dataclass(frozen=True, kw_only=True)
class WithData(WithCheckpoint):
    GROUPS: ClassVar = {"data": "file"}

    backend: str = "auto"  # cpu, cuda, reference
    sentence_encoder: Text | None = "auto"  # the checkpoint's own; or the folder that it moved to
    data: DataSettings = field(default_factory=DataSettings)

    @property
    def design(self) -> tuple[str, ...]:
        """Which of data.weight and data.cluster the command allows for."""
        return ()

    def __post_init__(self) -> None:
        super().__post_init__()
        self.data.check_design(self.design)


@dataclass(frozen=True, kw_only=True)
class WithEvaluation(WithData):
    GROUPS: ClassVar = {"data": "file", "evaluation": "default"}

    evaluation: EvaluationSettings = field(default_factory=EvaluationSettings)


@dataclass(frozen=True, kw_only=True)
class Evaluate(WithEvaluation):
    """Settings come from the checkpoint, except those that you give, such as data.path=FILE or
    evaluation.sample=true. Every row of a new file is a test row, unless a column says otherwise.
    """

    out: Place | None = None  # a folder for metrics.json

    @property
    def outputs(self) -> list[Path]:
        return [self.out / "metrics.json"] if self.out else []


@dataclass(frozen=True, kw_only=True)
class Predict(WithData):
    """convpgds predict ckpt=runs/reviews/checkpoints/best.ckpt data.path=new.csv out=classes.csv

    A row for each input row: id, label, p_<class>.., status and confidence. The status is ok,
    unsure, other (unlike every class), truncated, empty or no_known_words. Columns are named as in
    training, unless you say otherwise. The checkpoint decides how text becomes tokens.
    """

    out: Place  # .csv, .tsv, .parquet, .jsonl or .xlsx
    threshold: Share = 0.5  # a row of less confidence is unsure
    keep_labels: bool | None = None  # a row keeps its own label; null does so in training's file
    student: bool = False  # the encoder's student reads every text: far faster, a little less right


@dataclass(frozen=True, kw_only=True)
class Embed(WithEvaluation):
    """convpgds embed ckpt=runs/reviews/checkpoints/best.ckpt data.path=new.csv out=topics.parquet

    A row for each input row: id, topic_<k>.. (proportions, which sum to 1) and status.
    With level=themes: id, theme (the heaviest), theme_name, subtheme, subtheme_name, theme_<id>..
    (shares, which sum to 1) and status. With level=subthemes the shares are subtheme_<id>..
    The data is read as `convpgds predict` reads it. evaluation.sample=true bypasses the encoder.
    """

    out: Place  # .parquet, .csv, .tsv, .jsonl or .xlsx
    level: Literal["topics", "themes", "subthemes"] = "topics"  # or themes, or subthemes


@dataclass(frozen=True, kw_only=True)
class Themes(WithCheckpoint):
    """convpgds themes ckpt=runs/articles/checkpoints/best.ckpt"""

    out: Json | None = None  # a .json file; null prints them


@dataclass(frozen=True, kw_only=True)
class Topics(WithCheckpoint):
    """convpgds topics ckpt=runs/reviews/checkpoints/best.ckpt"""

    out: Json | None = None  # a .json file for every topic; null prints the heaviest
    top: Count = 30  # how many to print


@dataclass(frozen=True, kw_only=True)
class Report(WithPage, WithData):
    """convpgds report ckpt=runs/reviews/checkpoints/best.ckpt out=report.html

    The page quotes documents: from the training data, or from data.path=FILE. It compares themes
    by data.time and data.group, and shows the columns of a data.keep that is given here.
    A file with a checked random sample gets corrected percentages, and formula= gets effects.
    Only those two allow for data.weight.
    """

    out: Annotated[Place, ending(".html", ".htm")]  # an .html file
    ids: Names | None = None  # the documents that the page holds, such as [r17,r204]
    topic: int | None = None  # a topic for the page to open on, and for figures to show
    figures: Place | None = None  # a folder in which to save the figures too
    # svg or png; the font of a png lacks Chinese, Japanese and Korean
    figure_format: Literal["svg", "png"] = "svg"

    @property
    def design(self) -> tuple[str, ...]:
        return ("weight", "cluster") if self.formula else ("weight",)

    @property
    def outputs(self) -> list[Path]:
        return [self.out, *self.figure_paths.values()]

    @property
    def figure_paths(self) -> dict[str, Path]:
        if self.figures is None:
            return {}
        from convpgds.report.figures import NAMES  # Matplotlib is slow to import

        return {name: self.figures / f"{name}.{self.figure_format}" for name in NAMES}

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.include_text and self.ids:
            raise UserError("include_text=false leaves out the documents that you ask for.")


@dataclass(frozen=True, kw_only=True)
class Export(WithEvaluation):
    """convpgds export ckpt=runs/reviews/checkpoints/best.ckpt out=export

    Writes the filters, transition matrices and factor weights; and, for the training data or
    data.path=FILE, each sentence's weights and the counts of filter x next filter x class.
    """

    out: Place  # a folder
    # csv, parquet, jsonl or xlsx; the large table of sentences is always Parquet
    format: Literal["csv", "parquet", "jsonl", "xlsx"] = "csv"
    documents: Whole | None = None  # a fixed random sample of at most this many; null is all
