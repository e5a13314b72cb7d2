"""`convpgds prevalence`"""

from dataclasses import replace

import pandas as pd

from convpgds.analysis.prevalence import of_file, read_marked
from convpgds.analysis.prevalence.workbook import PERCENTAGES, coded_survey
from convpgds.analysis.trends import check_options
from convpgds.cli.analysis_settings import Prevalence
from convpgds.cli.columns import new_data
from convpgds.cli.display import warn
from convpgds.cli.inputs import refuse_unused, with_predictor
from convpgds.cli.outputs import OF_THE_PARTS
from convpgds.errors import UserError, printable
from convpgds.fitted.predictor import Predictor
from convpgds.io.tables import write_table, write_workbook

_SHOWN, _LONGEST_NAME = 30, 40


@with_predictor
def run(settings: Prevalence, predictor: Predictor) -> None:
    check_options(settings.period, settings.date_order)
    refuse_unused(settings, predictor, "data", OF_THE_PARTS, "every row is used")
    data = replace(new_data(settings, predictor, ("id", "label")), split=None)
    if data.label is None and "label" not in settings.named("data"):  # training read no labels
        data = replace(data, label="label")
    if data.keep and settings.workbook is None:
        raise UserError("data.keep would have no effect: a row is no document. Give workbook=FILE.")
    if data.time is None and (settings.period != "auto" or settings.date_order):
        raise UserError("period and date_order need the column of dates; give data.time=COLUMN.")

    file = read_marked(data)
    order = settings.date_order or predictor.plan.date_order_of(data.time)
    keys = "period", "level", "random", "census", "threshold"
    options = {key: getattr(settings, key) for key in keys}
    result = of_file(predictor, file, data, date_order=order, **options)
    for note in result.notes:
        warn(note)
    print(_summary(result.overall))
    if settings.out is not None:
        write_table(settings.out, [result.table], look=PERCENTAGES)
        print(f"Wrote {len(result.table):,} rows to {settings.out}.")
    if settings.workbook is not None:
        write_workbook(settings.workbook, coded_survey(result, file, data))
        print(f"Wrote the percentages, the code frame and every answer to {settings.workbook}.")


def _summary(table: pd.DataFrame) -> str:
    checked, documents = table[["checked", "documents"]].iloc[0]
    names = [printable(name)[:_LONGEST_NAME] for name in table["class"][:_SHOWN]]
    lines = [f"Of {documents:,} rows, {checked:,} are a checked sample."]
    width = max(map(len, names))
    for name, row in zip(names, table.itertuples(), strict=False):
        limits = f"  (95%: {row.low:.1%} to {row.high:.1%}; counted {row.counted:.1%})"
        lines.append(f"  {name:<{width}}  {row.share:>6.1%}{limits if checked else ''}")
    return "\n".join(lines + [f"  and {len(table) - _SHOWN:,} more"] * (len(table) > _SHOWN))
