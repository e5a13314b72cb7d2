"""A coded survey in one workbook: the percentages, the code frame, the answers and the method."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from convpgds.analysis.columns import read_numbers
from convpgds.analysis.prevalence.guesses import LEFT_OVER
from convpgds.analysis.prevalence.marks import Marked
from convpgds.analysis.prevalence.table import Prevalence
from convpgds.io.tables import Look
from convpgds.io.tables.workbooks import Sheet
from convpgds.text import DataSettings

PERCENTAGES = Look("percentages", percent=("share", "low", "high", "counted"))
CHECKED = "checked"  # the status of a row with a person's own code

_EXAMPLES, _LONGEST_EXAMPLE, _WORDS = 3, 200, 8
_METHOD = [
    "share: of the rows with text, and weighted if the survey has weights. A random sample that a "
    "person has checked corrects it for the model's mistakes.",
    "low, high: a 95% interval for the share.",
    "counted: the share of the model's plain guesses.",
    "checked, documents: the rows of the sample, and all rows, at that time or in that group.",
    "confidence: the model's chance that an answer's code is right; of a theme, its share.",
    "status: checked is a person's own code. Look at those that are unsure or other.",
]


def coded_survey(result: Prevalence, file: Marked, data: DataSettings) -> list[Sheet]:
    """The answers end with the columns that `data` carries."""
    answers, codes = _answers(result, file)
    kept = [str(name) for name in data.carried]
    columns = {name: pd.Series(file.column(name), dtype="string") for name in kept}
    if data.weight is not None:
        weights = read_numbers("data.weight", columns[str(data.weight)]).values
        columns[str(data.weight)] = pd.Series(weights)
    answered = pd.concat([answers, pd.DataFrame(columns, answers.index)], axis=1)
    return [
        ([result.table], PERCENTAGES),
        ([_code_frame(result, answers, codes)], Look("code frame", PERCENTAGES.percent)),
        ([answered], Look("answers", ["confidence"], kept)),
        ([pd.DataFrame({"note": [*result.notes, *_METHOD]})], Look("notes")),
    ]


def _answers(result: Prevalence, file: Marked) -> tuple[pd.DataFrame, list[Sequence[str]]]:
    """id, text, code, confidence, status; and each row's codes. A person's own are kept."""
    guesses, names = result.guesses, np.array(result.guesses.classes, object)
    given = np.array([own is not None for own in result.labels])
    codes: list[Sequence[str]] = [
        [] if not each.text.strip() else names[marks] if own is None else own or LEFT_OVER[:1]
        for each, marks, own in zip(file.documents, guesses.marks, result.labels, strict=True)
    ]
    columns = {
        "id": [each.id for each in file.documents],
        "text": [each.text for each in file.documents],
        "code": [";".join(own) for own in codes],
        "confidence": np.where(given, 1, guesses.confidence),
        "status": np.where(given, CHECKED, guesses.status),
    }
    return pd.DataFrame(columns), codes


def _code_frame(
    result: Prevalence, answers: pd.DataFrame, codes: list[Sequence[str]]
) -> pd.DataFrame:
    """Each code's share, its answers, any theme's words, and its surest and commonest answers."""
    frame = result.overall[["class", "share", "low", "high"]].rename(columns={"class": "code"})
    texts: dict[str, Counter[str]] = {name: Counter() for name in frame["code"]}
    surest = np.argsort(-answers["confidence"].fillna(0).to_numpy(), kind="stable")
    written = answers["text"].tolist()
    for row in surest.tolist():
        for name in codes[row]:
            texts.setdefault(name, Counter())[" ".join(written[row].split()).lower()] += 1
    frame["answers"] = [texts[name].total() for name in frame["code"]]
    if themes := result.guesses.themes:
        words = {each.name: [own["word"] for own in each.words[:_WORDS]] for each in themes}
        frame["words"] = [", ".join(words.get(name, ())) for name in frame["code"]]
    examples = [[text for text, _ in texts[name].most_common(_EXAMPLES)] for name in frame["code"]]
    for k in range(_EXAMPLES):
        frame[f"example {k + 1}"] = ["".join(own[k : k + 1])[:_LONGEST_EXAMPLE] for own in examples]
    return frame
