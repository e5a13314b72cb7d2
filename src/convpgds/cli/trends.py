"""`convpgds trends`"""

from dataclasses import replace

import pandas as pd

from convpgds.analysis import trends
from convpgds.analysis.frames import labelled_at
from convpgds.analysis.passages import note_on_truncation, with_names
from convpgds.analysis.search import describe_match, matching_themes
from convpgds.analysis.shares import document_shares, joined
from convpgds.cli.analysis_settings import Trends
from convpgds.cli.columns import COMPARED, new_data
from convpgds.cli.display import warn
from convpgds.cli.inputs import with_predictor
from convpgds.cli.outputs import read_chunks
from convpgds.errors import UserError, printable
from convpgds.fitted.predictor import Predictor
from convpgds.io.tables import write_table

LEVEL = 0.05


@with_predictor
def run(settings: Trends, predictor: Predictor) -> None:
    trends.check_options(settings.period, settings.date_order)
    level = settings.level
    measured = predictor.at_level(level)
    settings = _with_columns(settings, predictor)
    chosen = _chosen_themes(settings, measured)
    result = _measure(settings, measured)
    result = result.only(chosen) if chosen else result
    for note in result.notes:
        warn(note)

    table = with_names(result.table, measured)
    write_table(settings.out, [labelled_at(level, result.table[trends.COLUMNS], predictor)])
    period = f", by {result.period}" if result.period else ""
    print(f"Wrote {len(table):,} rows to {settings.out}{period}.")
    if settings.differences is not None:
        write_table(settings.differences, [labelled_at(level, result.differences, predictor)])
        print(f"Wrote the differences between groups to {settings.differences}.")
    if settings.figure is not None:
        from convpgds.report.drawing import save_figures
        from convpgds.report.trend_figure import trend_figure

        if warning := save_figures({settings.figure: trend_figure(table)}):
            warn(warning)
        print(f"Drew {settings.figure}.")
    if settings.data.time is not None or settings.data.group is not None:
        print(f"\n{_findings(table, result.tests)}")


def _with_columns(settings: Trends, predictor: Predictor) -> Trends:
    """Training's time and group stand in, unless the user names either."""
    data = settings.data
    if not settings.named("data").keys() & COMPARED:
        found = new_data(settings, predictor, COMPARED)
        data = replace(data, time=found.time, group=found.group)
    if data.keep:
        raise UserError("data.keep would have no effect: a row is no document. Use data.group.")
    if settings.differences is not None and data.group is None:
        raise UserError("differences needs the column of groups; give data.group=COLUMN.")
    if data.time is None and (settings.period != "auto" or settings.date_order):
        raise UserError("period and date_order need the column of dates; give data.time=COLUMN.")
    order = settings.date_order or predictor.plan.date_order_of(data.time)
    return replace(settings, data=data, date_order=order)


def _chosen_themes(settings: Trends, predictor: Predictor) -> list[int]:
    matches = {given: matching_themes(predictor, given) for given in settings.themes}
    for given, themes in matches.items():
        print(printable(describe_match(given, themes)))
    return [theme.id for themes in matches.values() for theme in themes]


def _measure(settings: Trends, predictor: Predictor) -> trends.Trends:
    parts, columns, n_cut = [], [], 0
    for chunk in read_chunks(settings, predictor):
        parts.append(document_shares(predictor, chunk, chunk.test))
        columns.append(chunk.columns.reindex(columns=list(map(str, settings.data.carried))))
        n_cut += chunk.status(chunk.test).count("truncated")
    for note in note_on_truncation(predictor, n_cut):
        warn(note)
    values, roles = pd.concat(columns), (settings.data.time, settings.data.group)
    times, groups = (None if role is None else values[str(role)] for role in roles)
    period, order = settings.period, settings.date_order
    return trends.trends(joined(parts), times=times, groups=groups, period=period, date_order=order)


def _findings(table: pd.DataFrame, tests: pd.DataFrame) -> str:
    """Where each theme that really differs is highest, by the bound that it is surely above."""
    lines = []
    for theme, own in table.groupby("theme"):
        if ways := [way for way in ("time", "group") if tests[way][theme] < LEVEL]:
            top = own.iloc[own["low"].argmax()]
            place = ", ".join(filter(None, [top["time"], top["group"]]))
            share = f"{top['share']:.0%} (95%: {top['low']:.0%} to {top['high']:.0%})"
            by = " and ".join(ways)
            lines.append(f"{theme:>4}  {top['theme_name']}: differs by {by}; {share} in {place}")
    return "\n".join(map(printable, lines)) or "No theme differs by more than chance would give."
