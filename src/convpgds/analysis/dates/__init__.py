"""Dates as people write them. Unit, order, language and century are settled once for a column."""

from convpgds.analysis.dates.column import Dates, count_rows, read_dates, read_times
from convpgds.analysis.dates.written import (
    CLOCK,
    DAY,
    DECADE,
    HOUR,
    MONTH,
    ORDERS,
    QUARTER,
    WEEK,
    YEAR,
)

__all__ = [
    "CLOCK",
    "DAY",
    "DECADE",
    "HOUR",
    "MONTH",
    "ORDERS",
    "QUARTER",
    "WEEK",
    "YEAR",
    "Dates",
    "count_rows",
    "read_dates",
    "read_times",
]
