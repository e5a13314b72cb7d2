"""`convpgds effects`"""

from dataclasses import replace

import pandas as pd

from convpgds.analysis.effects import Effects, Formula, effects, in_one, measure
from convpgds.analysis.effects.chains import note_on_chains
from convpgds.analysis.effects.results import NO_FINDING
from convpgds.analysis.passages import note_on_truncation
from convpgds.analysis.trends import check_options
from convpgds.cli import analysis_settings
from convpgds.cli.display import warn
from convpgds.cli.inputs import with_predictor
from convpgds.cli.outputs import read_chunks
from convpgds.errors import UserError, printable
from convpgds.fitted.predictor import Predictor
from convpgds.io.tables import MissingColumnError, write_table

MOST_FINDINGS = 30  # that are printed


@with_predictor
def run(settings: analysis_settings.Effects, predictor: Predictor) -> None:
    check_options("auto", settings.date_order)
    names = {theme.id: theme.name for theme in predictor.at_level(settings.level).themes}
    formula = Formula.parse(settings.formula)
    if settings.curves is not None:
        formula.require_smooth()
    try:
        found = _estimate(settings, predictor, formula)
    except UserError as error:
        if not isinstance(error.__cause__, MissingColumnError):
            raise
        hint = "Check the formula, data.text, data.weight and data.cluster."
        raise UserError(f"{error.__cause__} {hint}") from None
    for note in found.notes + note_on_chains(predictor):
        warn(note)

    table, curves = found.labelled(predictor, settings.level)
    write_table(settings.out, [table])
    print(f"Wrote {len(table):,} rows to {settings.out}.")
    if settings.curves is not None:
        write_table(settings.curves, [curves])
        print(f"Wrote the curves to {settings.curves}.")
    if settings.figure is not None:
        from convpgds.report.drawing import save_figures
        from convpgds.report.effect_figure import effect_figure

        if warning := save_figures({settings.figure: effect_figure(found, names)}):
            warn(warning)
        print(f"Drew {settings.figure}.")
    print(f"\n{_findings(found, names)}\n\n{found.summary}")


def _estimate(
    settings: analysis_settings.Effects, predictor: Predictor, formula: Formula
) -> Effects:
    data = replace(settings.data, keep=formula.columns)
    parts, columns, n_cut = [], [], 0
    for chunk in read_chunks(replace(settings, data=data), predictor):
        parts.append(measure(predictor, chunk, chunk.test, settings.level))
        columns.append(chunk.columns.reindex(columns=list(map(str, data.carried))))
        n_cut += chunk.status(chunk.test).count("truncated")
    for note in note_on_truncation(predictor, n_cut):
        warn(note)
    values, roles = pd.concat(columns), (data.weight, data.cluster)
    weights, clusters = (None if role is None else values[str(role)] for role in roles)
    orders = (settings.date_order, *map(predictor.plan.date_order_of, formula.columns))
    order = next(filter(None, orders), None)
    return effects(
        in_one(parts), formula, values, weights=weights, clusters=clusters, date_order=order
    )


def _findings(found: Effects, names: dict[int, str]) -> str:
    findings = found.findings(names)
    lines = [f"{row.theme:>4}  {row.sentence}" for row in findings[:MOST_FINDINGS].itertuples()]
    if (more := len(findings) - len(lines)) > 0:
        lines.append(f"      The table's column `finding` has {more:,} more.")
    return "\n".join(map(printable, lines)) or NO_FINDING
