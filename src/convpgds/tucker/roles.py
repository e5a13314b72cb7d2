"""What each mode stands for: time, the things counted, or part of a sample."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from convpgds.errors import UserError, check_choice
from convpgds.io.tables import Notes
from convpgds.tucker.settings import DataSettings
from convpgds.tucker.tensor import CountTensor

_TIME_NAMES = ("time", "timepoint", "date", "hour", "day", "week", "month", "quarter", "year")


def with_roles(tensor: CountTensor, settings: DataSettings) -> CountTensor:
    """With the time, and the modes of a sample if they are given."""
    names, sample = list(tensor.labels), tuple(settings.sample or ())
    for mode in sample:
        check_choice("A mode of data.sample", mode, names)
    if settings.depth and len(sample) == len(names):
        raise UserError("data.depth needs a mode, such as the taxon, that is not in data.sample.")
    time = settings.time or next((mode for mode in names if mode.lower() in _TIME_NAMES), None)
    if time is not None:
        check_choice("data.time", time, names)
    elif settings.time_order or settings.date_order:
        raise UserError("data.time_order and data.date_order need a mode as data.time.")
    return replace(tensor, sample=sample, time=time)


def settled_sample(tensor: CountTensor, present: np.ndarray) -> tuple[str, ...]:
    """All modes but that of the things counted, if the data leaves one such mode.

    It is not time. Its name may show it, or that the others are subjects. Failing that, samples
    that are blank or have no row leave whole runs along it. `present` [n, modes] has all rows.
    """
    candidates = [mode for mode in tensor.labels if mode != tensor.time]
    surest = max(map(tensor.seems_counted, candidates))
    candidates = [mode for mode in candidates if tensor.seems_counted(mode) == surest]
    if len(candidates) > 1:
        measured = pd.concat(map(pd.DataFrame, (present, tensor.missing, tensor.missing)))
        measured = measured.drop_duplicates(keep=False).to_numpy()
        candidates = [m for m in candidates if _lacks_runs(tensor, measured, m)] or candidates
    samples = [tuple(mode for mode in tensor.labels if mode != each) for each in candidates]
    if len(samples) > 1:
        choices = " or ".join(f"'data.sample=[{','.join(sample)}]'" for sample in samples)
        raise UserError(f"The data does not show which modes identify a sample. Give {choices}.")
    return samples[0]


def warn_of_absent_samples(tensor: CountTensor, present: np.ndarray, notes: Notes) -> None:
    """Visits that never took place look like samples of zeros."""
    for sample, is_likely in _possible_samples(tensor, present):
        possible = math.prod(len(tensor.labels[mode]) for mode in sample)
        if is_likely and (absent := possible - _taken(tensor, present, sample)):
            notes.warn(
                f"{absent:,} of the {possible:,} samples by {' and '.join(sample)} have "
                "no row, and are fitted as all zero. If they were never taken, give "
                f"'data.sample=[{','.join(sample)}]' data.absent_samples=missing; if they are "
                "zero, data.absent_samples=zero."
            )
            return


def _possible_samples(
    tensor: CountTensor, present: np.ndarray
) -> Iterator[tuple[tuple[str, ...], bool]]:
    """Without `data.sample`, a sample of a three-way table is a run along one mode.

    That is the counted one if there is a time, or any along which the rows come in full runs.
    """
    if tensor.sample:
        yield tensor.sample, True
    elif len(tensor.labels) == 3:
        counted = tensor.counted_mode()
        for mode in sorted(set(tensor.labels) - {tensor.time}, key=lambda m: (m != counted, m)):
            is_visit = tensor.time is not None and mode == counted
            others = tuple(name for name in tensor.labels if name != mode)
            yield others, is_visit or _lacks_runs(tensor, present, mode)


def _lacks_runs(tensor: CountTensor, cells: np.ndarray, mode: str) -> bool:
    """Whether some runs along `mode` have none of the cells, and the rest have nearly all."""
    length, others = len(tensor.labels[mode]), tuple(m for m in tensor.labels if m != mode)
    taken = _taken(tensor, cells, others)
    return 0 < taken * length < math.prod(tensor.shape) and len(cells) / taken > 0.9 * length > 1


def _taken(tensor: CountTensor, cells: np.ndarray, sample: tuple[str, ...]) -> int:
    return len(pd.DataFrame(cells[:, tensor.places(sample)]).drop_duplicates())
