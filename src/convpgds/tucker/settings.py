"""Every setting of the tensor model, with its default and its check. Imports nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from convpgds.config.schema import Command, Config, defaults_of
from convpgds.errors import UserError, check_choice, check_count, check_positive

MOST_LISTED = 20_000_000  # cells that may be held out, imputed or otherwise listed at once


@dataclass(frozen=True, kw_only=True)
class DataSettings:
    # A long table (.csv .tsv .jsonl .parquet .xlsx), a taxon-by-sample table or its transpose,
    # .biom, .npy or .tns; null: a simulated study.
    path: str | None = None
    # The columns that index the tensor. For a taxon-by-sample table: a name for the taxa, and
    # columns of `metadata`. For .npy and .tns: optional names.
    modes: Sequence[str] | None = None
    count: str | None = "count"  # the column of counts, where blank is missing; null: a row is 1
    # The modes that identify one, such as [subject,day]; null: as the data shows them.
    sample: Sequence[str] | str | None = None
    # A sample with no row is `zero` or `missing`; null: zero with a warning in a long table, and
    # missing in a taxon-by-sample table.
    absent_samples: str | None = None
    depth: str | None = None  # scale each sample by its `total` count, or by a column of depths
    time: str | None = None  # the mode that is time; null: one named day, month, date...
    # Its labels from first to last, if they do not show it: [before,during,after].
    time_order: Sequence[str | int | float] | None = None
    date_order: str | None = None  # dmy, mdy or ymd, for times such as 3/10/2024
    na_is_name: Sequence[str] | str = ()  # columns in which `NA` is a name, and not missing
    group: str | None = None  # a column, such as diet, whose groups are compared after the fit
    metadata: str | None = None  # a table of samples, or of labels, with columns not in `path`
    encoding: str = "utf-8"  # Excel's plain CSV is often cp1252
    # These four are for a long table that is not read rightly without them, as in `train`.
    format: str | None = None
    separator: str | None = None
    quote: str | None = "double"
    skip_rows: int = 0

    def __post_init__(self) -> None:
        if self.absent_samples is not None:
            check_choice("data.absent_samples", self.absent_samples, ("zero", "missing"))
        if self.date_order is not None:
            check_choice("data.date_order", self.date_order, ("dmy", "mdy", "ymd"))
        for key in ("modes", "sample", "time_order", "na_is_name"):
            given = getattr(self, key)
            if given is not None:
                names = tuple(map(str, [given] if isinstance(given, str | int) else given))
                if len(set(names)) < len(names):
                    raise UserError(f"data.{key} has a name twice: {list(names)}.")
                object.__setattr__(self, key, names)


@dataclass(frozen=True, kw_only=True)
class FitSettings:
    # The most components in each mode: [15,3,3], or one number; null: up to 20.
    core: int | Sequence[int] | None = None
    # `poisson`; `negative_binomial`, for counts that vary more, as reads do; or `auto`: as a short
    # Poisson fit shows.
    likelihood: str = "auto"
    # Negative binomial: the mode whose every label has its own dispersion; null: the longest one
    # that is neither time nor in data.sample.
    dispersion: str | None = None
    # Negative binomial: give each subject its own lasting level of each taxon; null: if the tensor
    # has three modes, one of them time, and is not both large and sparse.
    subject_effects: bool | None = None
    sampler: str = "motif"  # or a baseline: `naive` (the same model) or `dense` (every entry on)
    hurdle_factors: bool = False  # let loadings be exactly 0 too
    expected_active: float = 10  # prior mean of the number of active entries; data outweighs it
    core_shape: float = 1.0  # gamma shape of an active entry
    factor_shape: float = 0.1  # gamma shape of a loading; smaller gives sparser components

    warmup: int = 1000  # sweeps that search for the core and are then discarded
    sweeps: int = 500  # sweeps after warm-up; with `resume`, the checkpoint's unless given
    thin: int = 10  # keep one draw in this many
    chains: int = 4  # independent fits, which show which components repeat; 1 is quickest
    seed: int = 0
    progress: bool = True  # show a progress bar on a terminal

    heldout: float = 0.0  # share of the tensor hidden from the fit and scored; 0 fits all of it
    heldout_unit: str = "cells"  # or `samples`: whole samples or fibres, as data.sample has them
    heldout_max_cells: int = 100_000  # the share is lowered to hold out no more than this

    def __post_init__(self) -> None:
        check_choice("likelihood", self.likelihood, ("poisson", "negative_binomial", "auto"))
        check_choice("subject_effects", self.subject_effects, (True, False, None))
        if self.likelihood == "poisson" and (self.dispersion or self.subject_effects):
            raise UserError("dispersion and subject_effects need likelihood=negative_binomial.")
        check_choice("sampler", self.sampler, ("motif", "naive", "dense"))
        check_choice("hurdle_factors", self.hurdle_factors, (True, False))
        for name in ("core_shape", "factor_shape", "expected_active"):
            check_positive(name, getattr(self, name))
        for name, least in (("warmup", 0), ("sweeps", 1), ("thin", 1), ("seed", 0)):
            check_count(name, getattr(self, name), least)
        check_count("chains", self.chains, most=1000)
        check_choice("heldout_unit", self.heldout_unit, ("cells", "samples"))
        check_count("heldout_max_cells", self.heldout_max_cells, most=MOST_LISTED)
        check_positive("heldout", self.heldout, or_zero=True)
        if self.heldout >= 1:
            raise UserError(f"heldout is {self.heldout}; give a share below 1, such as 0.1.")

    def arguments(self) -> dict[str, Any]:
        """As `HurdleTucker` takes them."""
        return {each.name: getattr(self, each.name) for each in fields(FitSettings)}


@dataclass(frozen=True, kw_only=True)
class _Run(Command):
    out: Path  # folder for the report, tables, metrics and checkpoint
    overwrite: bool = False  # replace a run that is already in `out`
    resume: Path | None = None  # a checkpoint to finish or extend; it holds the data and settings
    project: Path | None = None  # new subjects, laid out like data.path, to place on the fit
    project_metadata: Path | None = None  # their table of samples; null: data.metadata
    data: DataSettings = field(default_factory=DataSettings)


@dataclass(frozen=True, kw_only=True)
class TuckerCommand(FitSettings, _Run):
    """convpgds tucker out=runs/example
    convpgds tucker data.path=counts.csv 'data.modes=[taxon,subject,day]' data.group=diet
        data.depth=total 'core=[15,3,3]' out=runs/gut
    """

    MULTIRUN = True

    heldout: float = 0.1

    @classmethod
    def from_config(cls, config: Config, given: Sequence[str]) -> Self:
        """A setting of the fit that is null has its default, as if it were not given."""
        defaults = defaults_of(cls)
        unset = {
            key: defaults[key] for key in defaults_of(FitSettings) if config.get(key, 0) is None
        }
        named = [key for key in given if unset.get(key) is None]
        return super().from_config(config | unset, named)
