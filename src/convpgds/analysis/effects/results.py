"""Effects as tables, and as sentences."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from convpgds.analysis.frames import labelled_at
from convpgds.fitted.predictor import Predictor

LEVEL = 0.05
NO_FINDING = "No effect is larger than chance would give."

_FOR_WORDS = ["step", "cause", "stepped"]


class Effects(NamedTuple):
    # theme, term, estimate, low, high, p, p_alone, and the words and step of a `Comparison`.
    # With several chains also holds_in, chains, and estimate_2 and so on.
    table: pd.DataFrame
    curves: pd.DataFrame  # theme, term, group, x, share, low, high
    notes: list[str]  # such as of rows that were left out
    summary: str  # of what was measured, and what p allows for

    def findings(self, names: Mapping[int, str]) -> pd.DataFrame:
        """theme, term and sentence, for each row with a p under `LEVEL`, surest first."""
        clear = self.table[self.table["p"] < LEVEL].sort_values("p", kind="stable")
        sentences = [_sentence(row, names[row["theme"]]) for _, row in clear.iterrows()]
        return clear[["theme", "term"]].assign(sentence=pd.array(sentences, "str"))

    def labelled(self, predictor: Predictor, level: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The table, with each `finding`, and the curves, as users get them."""
        names = {theme.id: theme.name for theme in predictor.at_level(level).themes}
        findings = self.findings(names)["sentence"].reindex(self.table.index, fill_value="")
        table = self.table.drop(columns=_FOR_WORDS).assign(finding=findings)
        first = ["theme", "theme_name", *["subtheme", "subtheme_name"] * (level != "themes")]

        def named(frame: pd.DataFrame) -> pd.DataFrame:
            frame = labelled_at(level, frame, predictor)
            return frame[[*first, *frame.columns.drop(first)]]

        x = self.curves["x"]  # dates beside numbers become text, since a file's column has one type
        return named(table), named(self.curves.assign(x=x.astype(str) if x.dtype == object else x))


def _sentence(row: pd.Series, name: str) -> str:
    near, size, far = sorted(abs(100 * row["step"] * row[["low", "estimate", "high"]]))
    digits = 1 if size >= 1 else 2 if size >= 0.1 else 4
    way, p = "higher" if row["estimate"] > 0 else "lower", f"= {row['p']:.3f}"
    subject = f"The effect of {row['cause']} on “{name}”" if row["cause"] else f"“{name}”"
    sentence = (
        f"{subject} is {size:.{digits}f} points {way} {row['stepped']} (95%: {near:.{digits}f} to "
        f"{far:.{digits}f}; p {'< 0.001' if row['p'] < 0.001 else p})."
    )
    if "chains" not in row:
        return sentence
    count = "all" if row["holds_in"] == row["chains"] else f"only {row['holds_in']} of"
    return f"{sentence} It holds in {count} {row['chains']} chains."
