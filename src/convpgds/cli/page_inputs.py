"""What `explore` and `report` read for a page beside its corpus: covariates, and checked labels."""

from dataclasses import replace
from typing import Any

import pandas as pd

from convpgds.analysis.effects import Formula
from convpgds.analysis.prevalence import Marked, read_marked
from convpgds.analysis.prevalence.marks import MARK
from convpgds.errors import UserError
from convpgds.io.tables import MissingColumnError
from convpgds.io.tables.rows import fold_name
from convpgds.text import DataSettings, read_documents
from convpgds.text.sources import column_names


def read_covariates(formula: str, data: DataSettings, date_order: str | None) -> dict[str, Any]:
    """As `describe_effects` takes them. No table or page shows these columns."""
    data = replace(data, keep=Formula.parse(formula).columns)
    try:
        rows = [document.columns for document in read_documents(data)]
    except UserError as error:
        if not isinstance(error.__cause__, MissingColumnError):
            raise
        hint = "Check the formula, data.text, data.weight and data.cluster."
        raise UserError(f"{error.__cause__} {hint}") from None
    table = pd.DataFrame(rows, columns=list(map(str, data.carried)), dtype="string")
    weights, clusters = (None if c is None else table[str(c)] for c in (data.weight, data.cluster))
    design = {"weights": weights, "clusters": clusters, "date_order": date_order}
    return {"formula": formula, "table": table, **design}


def read_checked(data: DataSettings) -> Marked | None:
    """The file, if it has labels on rows that `suggest` drew at random."""
    if data.path is None or MARK not in map(fold_name, column_names(data)):
        return None
    file = read_marked(replace(data, split=None, label=data.label or "label"))
    return file if file.has_sample else None
