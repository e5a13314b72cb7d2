"""Every setting of the tensor model, with its default and its check. Imports nothing heavy."""

from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from convpgds.config.schema import Command
from convpgds.errors import UserError
from convpgds.io.validation import (
    Checked,
    Count,
    Flag,
    Many,
    Names,
    PathText,
    Place,
    Positive,
    Text,
    Whole,
    as_names,
)

MOST_LISTED = 20_000_000  # cells that may be held out, imputed or otherwise listed at once

HeldOut = Annotated[float, Field(ge=0, lt=1)]


@dataclass(frozen=True, kw_only=True)
class DataSettings(Checked):
    PREFIX = "data."

    # A long table (.csv .tsv .jsonl .parquet .xlsx), a taxon-by-sample table or its transpose,
    # .biom, .npy or .tns; null: a simulated study.
    path: PathText | None = None
    # The columns that index the tensor. For a taxon-by-sample table: a name for the taxa, and
    # columns of `metadata`. For .npy and .tns: optional names.
    modes: Names | None = None
    count: Text | None = "count"  # the column of counts, where blank is missing; null: a row is 1
    # The modes that identify one, such as [subject,day]; null: as the data shows them.
    sample: Names | None = None
    # A sample with no row is `zero` or `missing`; null: zero with a warning in a long table, and
    # missing in a taxon-by-sample table.
    absent_samples: Literal["zero", "missing"] | None = None
    depth: Text | None = None  # scale each sample by its `total` count, or by a column of depths
    time: Text | None = None  # the mode that is time; null: one named day, month, date...
    # Its labels from first to last, if they do not show it: [before,during,after].
    time_order: Annotated[tuple[str | int | float, ...], BeforeValidator(as_names)] | None = None
    # dmy, mdy or ymd, for times such as 3/10/2024
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    na_is_name: Names = ()  # columns in which `NA` is a name, and not missing
    group: Text | None = None  # a column, such as diet, whose groups are compared after the fit
    metadata: Text | None = None  # a table of samples, or of labels, with columns not in `path`
    encoding: Text = "utf-8"  # Excel's plain CSV is often cp1252
    # These four are for a long table that is not read rightly without them, as in `train`.
    format: str | None = None
    separator: Text | None = None
    quote: Text | None = "double"
    skip_rows: Whole = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        for key in ("modes", "sample", "time_order", "na_is_name"):
            if (names := getattr(self, key)) and len(set(names)) < len(names):
                raise UserError(f"data.{key} has a name twice: {list(names)}.")


@dataclass(frozen=True, kw_only=True)
class FitSettings(Checked):
    # The most components in each mode: [15,3,3], or one number; null: up to 20.
    core: int | Many[int] | None = None
    # `poisson`; `negative_binomial`, for counts that vary more, as reads do; or `auto`: as a short
    # Poisson fit shows.
    likelihood: Literal["poisson", "negative_binomial", "auto"] = "auto"
    # Negative binomial: the mode whose every label has its own dispersion; null: the longest one
    # that is neither time nor in data.sample.
    dispersion: Text | None = None
    # Negative binomial: give each subject its own lasting level of each taxon; null: if the tensor
    # has three modes, one of them time, and is not both large and sparse.
    subject_effects: Flag | None = None
    # `motif`, or a baseline: `naive` (the same model) or `dense` (every entry on)
    sampler: Literal["motif", "naive", "dense"] = "motif"
    hurdle_factors: Flag = False  # let loadings be exactly 0 too
    expected_active: Positive = 10  # prior mean of the number of active entries; data outweighs it
    core_shape: Positive = 1.0  # gamma shape of an active entry
    factor_shape: Positive = 0.1  # gamma shape of a loading; smaller gives sparser components

    warmup: Whole = 1000  # sweeps that search for the core and are then discarded
    sweeps: Count = 500  # sweeps after warm-up; with `resume`, the checkpoint's unless given
    thin: Count = 10  # keep one draw in this many
    # independent fits, which show which components repeat; 1 is quickest
    chains: Annotated[Count, Field(le=1000)] = 4
    seed: Whole = 0
    progress: Flag = True  # show a progress bar on a terminal

    heldout: HeldOut = 0.0  # share of the tensor hidden from the fit and scored; 0 fits all of it
    # `cells`, or `samples`: whole samples or fibres, as data.sample has them
    heldout_unit: Literal["cells", "samples"] = "cells"
    # the share is lowered to hold out no more than this
    heldout_max_cells: Annotated[Count, Field(le=MOST_LISTED)] = 100_000

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.likelihood == "poisson" and (self.dispersion or self.subject_effects):
            raise UserError("dispersion and subject_effects need likelihood=negative_binomial.")

    def arguments(self) -> dict[str, Any]:
        """As `HurdleTucker` takes them."""
        return {each.name: getattr(self, each.name) for each in fields(FitSettings)}


@dataclass(frozen=True, kw_only=True)
class _Run(Command):
    out: Place  # folder for the report, tables, metrics and checkpoint
    overwrite: bool = False  # replace a run that is already in `out`
    resume: Place | None = None  # a checkpoint to finish or extend; it holds the data and settings
    project: Place | None = None  # new subjects, laid out like data.path, to place on the fit
    project_metadata: Place | None = None  # their table of samples; null: data.metadata
    data: DataSettings = field(default_factory=DataSettings)


@dataclass(frozen=True, kw_only=True)
class TuckerCommand(FitSettings, _Run):
    """convpgds tucker out=runs/example
    convpgds tucker data.path=counts.csv 'data.modes=[taxon,subject,day]' data.group=diet
        data.depth=total 'core=[15,3,3]' out=runs/gut
    """

    MULTIRUN = True

    heldout: HeldOut = 0.1
