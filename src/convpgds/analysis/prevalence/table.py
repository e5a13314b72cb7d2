"""The table of corrected shares: overall, by time, by group, and by both."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from convpgds.analysis.coding import THRESHOLD
from convpgds.analysis.columns import left_out, read_weights
from convpgds.analysis.groups import check_groups
from convpgds.analysis.held_out import is_training_corpus
from convpgds.analysis.prevalence.correction import Evidence, corrected
from convpgds.analysis.prevalence.evidence import Case, Judged
from convpgds.analysis.prevalence.guesses import LEFT_OVER, Guesses, code_frame, guess
from convpgds.analysis.prevalence.marks import DRAWN, Marked
from convpgds.analysis.prevalence.spelling import respelled
from convpgds.analysis.trends import place_in_bins
from convpgds.errors import UserError
from convpgds.fitted.predictor import Predictor
from convpgds.text import DataSettings, encode, prepare
from convpgds.text.document import Labels

COLUMNS = ["class", "time", "group", "share", "low", "high", "counted", "checked", "documents"]
MAX_ROWS = 200_000  # classes times bins
FEW_CHECKED = 10  # in a bin

_NAMED = 8
_NO_SAMPLE = (
    "No random sample has been checked, so these are plain counts, with the model's mistakes in "
    "them and no interval. Draw one with `suggest random=true rest=true`, and fill in its labels."
)
_CHOSEN = (
    "No label is marked as drawn, and those from `suggest` or `predict` are otherwise no random "
    "sample. If these are one, give random=true."
)


class Prevalence(NamedTuple):
    table: pd.DataFrame  # `COLUMNS`. The rows with a blank time and group are of the whole file.
    notes: list[str]
    n_checked: int  # 0 leaves `low` and `high` blank
    guesses: Guesses
    labels: list[Labels]  # the person's, spelled as the classes are; () where passed over

    @property
    def overall(self) -> pd.DataFrame:
        return self.table[(self.table["time"] == "") & (self.table["group"] == "")]


def of_file(predictor: Predictor, file: Marked, data: DataSettings, **options: Any) -> Prevalence:
    """With the time, group and weight of `data`, by which the `file` was read."""
    if DRAWN not in file.marks:
        file = file._replace(trained_on=_was_trained_on(predictor, data))
    times, groups, weights = map(file.column, (data.time, data.group, data.weight))
    return prevalence(predictor, file, times=times, groups=groups, weights=weights, **options)


def prevalence(
    predictor: Predictor,
    file: Marked,
    *,
    times: Any = None,
    groups: Any = None,
    weights: Any = None,
    period: str | int = "auto",
    date_order: str | None = None,
    level: str | None = None,
    random: bool | None = None,
    census: bool = False,
    threshold: float = THRESHOLD,
) -> Prevalence:
    """`times`, `groups` and `weights` hold a value for each row. See docs/numbers.md."""
    documents, n = file.documents, len(file.documents)
    blank = np.array([not each.text.strip() for each in documents], bool)
    if blank.all():
        raise UserError("No row has any text. Check data.path and data.text.")
    weights, notes = read_weights(weights, n)
    weights, notes = weights * ~blank, left_out("no text", blank) + notes
    if not weights.any():
        raise UserError(" ".join(["No row is left to count.", *notes]))
    ways, more = _ways_to_bin(n, times, groups, period, date_order)

    corpus = encode(documents, predictor.codebook)
    model = guess(predictor, corpus, level, threshold)
    model, labels = respelled(model, [each.labels for each in documents])
    guesses = model.over(code_frame(model, labels))
    case = Case(Judged(predictor, corpus, model), guesses, labels, weights, threshold)
    if random is None and file.chosen and DRAWN not in file.marks and case.labelled.any():
        random, more = False, [*more, _CHOSEN]
    bins = {name: way[name] for way in ways for name in ("time", "group") if way[name].any()}
    evidence, guesses, remarks = case.gather(file.marks, random, bins, file.trained_on, file.drawn)

    table = pd.concat(_tables(evidence, guesses, ways, census), ignore_index=True)
    present = (guesses.marks | evidence.truth & evidence.known[:, None])[weights > 0].any(0)
    absent = [name for name, own in zip(LEFT_OVER, present[-2:], strict=True) if not own]
    table = _largest_first(table[~table["class"].isin(absent)])
    n_checked = int(evidence.sampled.sum())
    notes += more + _on_unknown(guesses.classes, model.classes) + remarks
    notes += _on_few_checked(table) if n_checked else [_NO_SAMPLE]
    for row in np.flatnonzero(evidence.sampled & ~case.labelled & ~guesses.declined).tolist():
        labels[row] = ()
    return Prevalence(table, notes, n_checked, guesses, labels)


def _was_trained_on(predictor: Predictor, data: DataSettings) -> bool:
    stored = predictor.plan.data
    if data.path and stored.path and predictor.codebook.classes:
        with suppress(UserError, OSError):
            if Path(data.path).expanduser().samefile(stored.path):
                corpus = prepare(stored, predictor.plan.seed, predictor.codebook)
                return is_training_corpus(predictor, corpus) and not corpus.is_given("test")
    return False


def _ways_to_bin(
    n: int, times: Any, groups: Any, period: str | int, date_order: str | None
) -> tuple[list[pd.DataFrame], list[str]]:
    """Each as `place_in_bins` gives it. A row with no date or group still counts overall."""
    whole = place_in_bins(n, None, None, period, date_order)[0]
    remarks = [] if groups is None else check_groups(groups, n)
    bins, _, notes = place_in_bins(n, times, groups, period, date_order)
    ways = [whole] if times is None and groups is None else [whole, bins]
    if times is not None and groups is not None:
        by_time = bins.assign(group="", placed=bins["time"] != "")
        ways[1:1] = by_time, whole.assign(group=bins["group"], placed=bins["group"] != "")
    return ways, remarks + [
        note.replace("Left out for", "Counted only overall, for") for note in notes
    ]


def _tables(
    evidence: Evidence, guesses: Guesses, ways: Sequence[pd.DataFrame], census: bool
) -> Iterator[pd.DataFrame]:
    weights, classes = evidence.weights, guesses.classes
    for way in ways:
        if not len(rows := np.flatnonzero(way["placed"].to_numpy() & (weights > 0))):
            continue
        by_cell = way.iloc[rows].groupby(["start", "group"], dropna=False)
        bins, cells = by_cell[["time"]].first().reset_index(), np.full(len(way), -1)
        if len(bins) * len(classes) > MAX_ROWS:
            raise UserError(
                f"{len(bins):,} bins for each of {len(classes):,} classes is over the limit of "
                f"{MAX_ROWS:,} rows. Give a longer period, or a column with fewer groups."
            )
        cells[rows] = own = by_cell.ngroup().to_numpy()
        counted = _mean_marks(guesses.marks[rows], weights[rows], own)
        if evidence.sampled.any():
            shares = tuple(corrected(evidence, cells, census))
        else:
            marks = np.where(evidence.known[:, None], evidence.truth, guesses.marks)
            blanks = np.full_like(counted, np.nan)
            shares = _mean_marks(marks[rows], weights[rows], own), blanks, blanks
        bins["checked"] = np.bincount(own, evidence.sampled[rows]).astype(int)
        bins["documents"] = np.bincount(own)
        table = pd.DataFrame({"class": classes}).merge(bins, how="cross")
        values = (part.T.ravel() for part in (*shares, counted))
        yield table.assign(**dict(zip(COLUMNS[3:7], values, strict=True)))[COLUMNS]


def _mean_marks(marks: np.ndarray, weights: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """[cells, C]"""
    sums = np.column_stack([np.bincount(cells, weights * own) for own in marks.T])
    return sums / np.bincount(cells, weights)[:, None]


def _largest_first(table: pd.DataFrame) -> pd.DataFrame:
    """The whole file's rows, and then each class's bins."""
    binned = (table["time"] != "") | (table["group"] != "")
    sizes = table["class"].map(table[~binned].set_index("class")["share"])
    keys = pd.factorize(table["class"])[0], -sizes, table["class"].isin(LEFT_OVER), binned
    return table.iloc[np.lexsort(keys)].reset_index(drop=True)


def _on_unknown(classes: list[str], known: list[str]) -> list[str]:
    if not (names := [name for name in classes if name not in known]):
        return []
    listed = ", ".join(repr(name[:40]) for name in names[:_NAMED])
    listed += f" and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)
    return [f"Labels that the model does not know count as classes of their own: {listed}."]


def _on_few_checked(table: pd.DataFrame) -> list[str]:
    checked = table.drop_duplicates(["time", "group"])["checked"][1:]
    if not (few := (checked < FEW_CHECKED).sum()):
        return []
    return [
        f"{few:,} of {len(checked):,} times or groups have under {FEW_CHECKED} checked rows. Their "
        "shares lean on the other rows' corrections, and their intervals are wide."
    ]
