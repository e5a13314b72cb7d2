"""The settings of the commands that ask more of a model's themes. See `cli/settings.py`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from convpgds.cli.settings import WithCheckpoint, WithData, WithEvaluation
from convpgds.errors import UserError
from convpgds.io.validation import Count, Names, Place, Share, Text, Whole, ending

Table = Annotated[Place, ending(".csv", ".tsv", ".parquet", ".jsonl", ".xlsx")]
Level = Literal["themes", "subthemes"]


@dataclass(frozen=True, kw_only=True)
class Passages(WithData):
    """convpgds passages ckpt=runs/news/checkpoints/best.ckpt data.path=news.csv out=passages.csv

    A row for each stretch of one theme: id, start and end (characters of the original text),
    theme, probability, text and theme_name. The data is read as `convpgds predict` reads it.
    """

    out: Table  # .csv, .tsv, .parquet, .jsonl or .xlsx
    successions: Table | None = None  # also a table of which theme tends to follow which
    chains: bool = True  # false judges each sentence apart from its neighbours

    @property
    def outputs(self) -> list[Path]:
        return list(filter(None, [self.out, self.successions]))

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_apart(out=self.out, successions=self.successions)


@dataclass(frozen=True, kw_only=True)
class Trends(WithEvaluation):
    """convpgds trends ckpt=runs/news/checkpoints/best.ckpt data.path=news.csv data.time=date \\
        out=trends.csv

    A row for each theme in each bin: theme, time, group, share, low and high (a 95% interval),
    documents and theme_name. Give data.time, data.group or both; with neither, training's are used.
    """

    out: Table  # .csv, .tsv, .parquet, .jsonl or .xlsx
    level: Literal["themes", "subthemes"] = "themes"  # subthemes adds subtheme and subtheme_name
    differences: Table | None = None  # also a table of the differences between groups
    figure: Annotated[Place, ending(".svg", ".png")] | None = None  # also a figure: .svg or .png
    themes: Names = ()  # only those with these ids or names, or that list these words
    period: str | int = "auto"  # hour, day, week, month, quarter, year, decade or a number of years
    date_order: str | None = None  # dmy, mdy or ymd, for dates such as 03/04/2024

    @property
    def outputs(self) -> list[Path]:
        return list(filter(None, [self.out, self.differences, self.figure]))

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_apart(out=self.out, differences=self.differences)


@dataclass(frozen=True, kw_only=True)
class Effects(WithEvaluation):
    """convpgds effects ckpt=runs/trial/checkpoints/best.ckpt data.path=trial.csv \\
        'formula=treatment + party' out=effects.csv

    A row for each theme and term: estimate, low and high (a 95% interval) in shares of 1, and p,
    which allows for all of them. data.weight names survey weights, and data.cluster what makes rows
    related, such as the respondent. See docs/effects.md.
    """

    # columns joined by +; a * b adds their interaction; s(date) is a curve; C(code) a category
    formula: Text
    out: Table  # any kind of table
    level: Literal["themes", "subthemes"] = "themes"  # subthemes adds subtheme and subtheme_name
    figure: Annotated[Place, ending(".svg", ".png")] | None = None  # also a figure: .svg or .png
    curves: Table | None = None  # also a table of each smooth term's curves
    date_order: str | None = None  # dmy, mdy or ymd, for dates such as 03/04/2024

    @property
    def design(self) -> tuple[str, ...]:
        return ("weight", "cluster")

    @property
    def outputs(self) -> list[Path]:
        return list(filter(None, [self.out, self.curves, self.figure]))

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_apart(out=self.out, curves=self.curves)
        for key in ("time", "group", "keep"):
            if getattr(self.data, key) and f"data.{key}" in self.given:
                raise UserError(f"data.{key} would have no effect. Put the column in the formula.")


@dataclass(frozen=True, kw_only=True)
class Update(WithData):
    """convpgds update ckpt=runs/may/checkpoints/best.ckpt data.path=june.csv out=runs/june

    Goes on from a checkpoint with new documents alone. Themes keep their ids and names. Writes
    checkpoints/best.ckpt and metrics.json; with themes also themes.json, documents.csv and
    changes.csv, which says what moved.
    """

    out: Place  # a folder
    new_themes: Whole = 5  # at most; 0 keeps to the old ones
    new_words: Whole = 10_000  # at most


@dataclass(frozen=True, kw_only=True)
class Edit(WithCheckpoint):
    """convpgds edit ckpt=runs/news/checkpoints/best.ckpt edits=edits.yaml out=edited.ckpt

    Names, merges and hides themes, with no training. The file has any of the lines
    `names: {3: Tariffs}`, `merge: [[3, 7]]`, `hide: [5]` and `show: [5]`. Under `subthemes:` it
    has the same for subthemes, and `move: {12: 3}`, which puts subtheme 12 in theme 3.
    """

    edits: Place  # a YAML file
    out: Annotated[Place, ending(".ckpt")]  # a .ckpt file


@dataclass(frozen=True, kw_only=True)
class Suggest(WithData):
    """convpgds suggest ckpt=runs/news/checkpoints/best.ckpt data.path=news.csv n=40 out=next.csv

    A row for each document to label, best first: id, text, a blank label and the model's guess.
    Rows that have a label, and those of a test part, are passed over. With random=true
    the rows are instead a random sample for `convpgds prevalence`, marked in the column `sample`.
    """

    out: Table  # .csv, .tsv, .parquet, .jsonl or .xlsx
    n: Count = 40  # up to 1,000; with random=true any number, and by default 300
    rest: bool = False  # all other rows follow, with their labels, so the file serves to train on
    random: bool = False  # draw a sample to check; with rest=true the file keeps all its columns
    margin: float | None = None  # says how many rows 0.03, say, needs; without n, draws as many
    seed: Whole = 0  # of the draw
    level: Level | None = None  # the classes are the themes or subthemes, though there are others

    def __post_init__(self) -> None:
        super().__post_init__()
        for key in ("margin", "seed", "level"):
            if not self.random and getattr(self, key) != getattr(Suggest, key):
                raise UserError(f"{key} is for a random sample; give random=true.")


@dataclass(frozen=True, kw_only=True)
class Prevalence(WithData):
    """convpgds prevalence ckpt=runs/rail/checkpoints/best.ckpt data.path=check.xlsx out=a.xlsx

    A row for each class, overall and by any data.time and data.group: class, time, group, share,
    low and high (a 95% interval), counted (the share of plain guesses), checked and documents.
    The file's labels are the checked sample, which `suggest random=true rest=true` draws.
    data.weight names the column of a survey's weights.
    """

    out: Table | None = None  # .csv, .tsv, .parquet, .jsonl or .xlsx; null only prints
    # also the percentages, the code frame and every answer with its code, in one .xlsx
    workbook: Annotated[Place, ending(".xlsx")] | None = None
    random: bool | None = None  # whether labels with no mark are a random sample; null tests them
    census: bool = False  # the interval is of these very rows, and not of those they stand for
    level: Level | None = None  # the classes are the themes or subthemes, though there are others
    threshold: Share = 0.5  # in the workbook, an answer of less confidence is unsure
    period: str | int = "auto"  # hour, day, week, month, quarter, year, decade or a number of years
    date_order: str | None = None  # dmy, mdy or ymd, for dates such as 03/04/2024

    @property
    def design(self) -> tuple[str, ...]:
        return ("weight",)

    @property
    def outputs(self) -> list[Path]:
        return list(filter(None, [self.out, self.workbook]))

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_apart(out=self.out, workbook=self.workbook)


def _check_apart(**paths: Path | None) -> None:
    given = {key: path.resolve() for key, path in paths.items() if path is not None}
    if len(set(given.values())) < len(given):
        raise UserError(f"{' and '.join(given)} name the same file.")
