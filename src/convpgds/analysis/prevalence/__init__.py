"""Each class's share, corrected by a random sample that a person has checked."""

from convpgds.analysis.prevalence.marks import Marked, marked_by, read_marked
from convpgds.analysis.prevalence.table import COLUMNS, Prevalence, of_file, prevalence

__all__ = ["COLUMNS", "Marked", "Prevalence", "marked_by", "of_file", "prevalence", "read_marked"]
