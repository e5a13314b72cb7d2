"""What a fit found, as plain tables."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from convpgds.tucker.tensor import CountTensor


@dataclass(frozen=True)
class Results:
    tensor: CountTensor
    settings: dict[str, Any]
    factors: dict[str, dict[str, pd.DataFrame]]  # by statistic, and then by mode
    core: pd.DataFrame
    trace: pd.DataFrame
    metrics: dict[str, float]
