"""The settings of the commands that ask more of a model's themes. See `cli/settings.py`."""

from dataclasses import dataclass
from pathlib import Path

from convpgds.cli.settings import WithCheckpoint, WithData, WithEvaluation, check_suffix
from convpgds.errors import UserError, check_count

_TABLES = (".csv", ".tsv", ".parquet", ".jsonl")


@dataclass(frozen=True, kw_only=True)
class Passages(WithData):
    """convpgds passages ckpt=runs/news/checkpoints/best.ckpt data.path=news.csv out=passages.csv

    A row for each stretch of one theme: id, start and end (characters of the original text),
    theme, probability, text and theme_name. The data is read as `convpgds predict` reads it.
    """

    out: Path  # .csv, .tsv, .parquet or .jsonl
    successions: Path | None = None  # also a table of which theme tends to follow which
    chains: bool = True  # false judges each sentence apart from its neighbours

    @property
    def outputs(self) -> list[Path]:
        return list(filter(None, [self.out, self.successions]))

    def __post_init__(self) -> None:
        _check_tables(out=self.out, successions=self.successions)


@dataclass(frozen=True, kw_only=True)
class Trends(WithEvaluation):
    """convpgds trends ckpt=runs/news/checkpoints/best.ckpt data.path=news.csv data.time=date \\
        out=trends.csv

    A row for each theme in each bin: theme, time, group, share, low and high (a 95% interval),
    documents and theme_name. Give data.time, data.group or both; with neither, training's are used.
    """

    out: Path  # .csv, .tsv, .parquet or .jsonl
    differences: Path | None = None  # also a table of the differences between groups
    figure: Path | None = None  # also a figure: .svg or .png
    themes: tuple[str, ...] = ()  # only those with these ids or names, or that list these words
    period: str | int = "auto"  # hour, day, week, month, quarter, year, decade or a number of years
    date_order: str | None = None  # dmy, mdy or ymd, for dates such as 03/04/2024

    @property
    def outputs(self) -> list[Path]:
        return list(filter(None, [self.out, self.differences, self.figure]))

    def __post_init__(self) -> None:
        _check_tables(out=self.out, differences=self.differences)
        if self.figure is not None and self.figure.suffix not in (".svg", ".png"):
            raise UserError(f"figure={self.figure} must end in .svg or .png.")


@dataclass(frozen=True, kw_only=True)
class Update(WithData):
    """convpgds update ckpt=runs/may/checkpoints/best.ckpt data.path=june.csv out=runs/june

    Goes on from a checkpoint with new documents alone. Themes keep their ids and names. Writes
    checkpoints/best.ckpt and metrics.json; with themes also themes.json, documents.csv and
    changes.csv, which says what moved.
    """

    out: Path  # a folder
    new_themes: int = 5  # at most; 0 keeps to the old ones
    new_words: int = 10_000  # at most

    def __post_init__(self) -> None:
        check_count("new_themes", self.new_themes, least=0)
        check_count("new_words", self.new_words, least=0)


@dataclass(frozen=True, kw_only=True)
class Edit(WithCheckpoint):
    """convpgds edit ckpt=runs/news/checkpoints/best.ckpt edits=edits.yaml out=edited.ckpt

    Names, merges and hides themes, with no training. The file has any of the lines
    `names: {3: Tariffs}`, `merge: [[3, 7]]`, `hide: [5]` and `show: [5]`.
    """

    edits: Path  # a YAML file
    out: Path  # a .ckpt file

    def __post_init__(self) -> None:
        check_suffix(self.out, ".ckpt")


@dataclass(frozen=True, kw_only=True)
class Suggest(WithData):
    """convpgds suggest ckpt=runs/news/checkpoints/best.ckpt data.path=news.csv n=40 out=next.csv

    A row for each document to label, best first: id, text, a blank label and the model's guess.
    Rows that have a label, and those of a test part, are passed over.
    """

    out: Path  # .csv, .tsv, .parquet or .jsonl
    n: int = 40  # up to 1,000
    rest: bool = False  # all other rows follow, with their labels, so the file serves to train on

    def __post_init__(self) -> None:
        check_count("n", self.n)
        _check_tables(out=self.out)


def _check_tables(**paths: Path | None) -> None:
    """Before any work, so that a command with several outputs writes all or none."""
    given = {key: path for key, path in paths.items() if path is not None}
    for key, path in given.items():
        if path.suffix.lower() not in _TABLES:
            raise UserError(f"{key}={path} must end in .csv, .tsv, .parquet or .jsonl.")
    if len({path.resolve() for path in given.values()}) < len(given):
        raise UserError(f"{' and '.join(given)} name the same file.")
