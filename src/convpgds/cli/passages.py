"""`convpgds passages`"""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from convpgds.analysis.frames import with_kept
from convpgds.analysis.passages import passages, with_names
from convpgds.analysis.successions import Pairs, count_pairs, lifts
from convpgds.cli.analysis_settings import Passages
from convpgds.cli.inputs import refuse_unused, with_predictor
from convpgds.cli.outputs import read_chunks, remark_on
from convpgds.errors import printable
from convpgds.fitted.predictor import Predictor
from convpgds.io.tables import write_table

_SHOWN = 8  # of the successions that are printed


@with_predictor
def run(settings: Passages, predictor: Predictor) -> None:
    predictor.require_themes()
    refuse_unused(settings, predictor, "data", ("time", "group"), "data.keep copies a column")
    kept = [str(column) for column in settings.data.keep]
    pairs, statuses, sizes = Pairs(), Counter[str](), []

    def tables() -> Iterator[pd.DataFrame]:
        for chunk in read_chunks(settings, predictor):
            table = passages(predictor, chunk, chunk.test, settings.chains)
            pairs.update(count_pairs(table))
            statuses.update(chunk.status(chunk.test))
            sizes.append(len(table))
            yield with_kept(table, chunk, table.index.to_numpy(), kept)

    write_table(settings.out, tables())
    remark = remark_on(statuses)
    print(f"Wrote {sum(sizes):,} passages of {statuses.total():,} rows to {settings.out}.{remark}")

    successions = with_names(lifts(pairs), predictor)
    if settings.successions is not None:
        write_table(settings.successions, [successions])
        print(f"Wrote which theme follows which to {settings.successions}.")
    sure = successions[successions["clear"]][:_SHOWN]
    if len(sure):
        print("\nWhat tends to follow what, in times as often as chance:")
    for row in sure.to_dict("records"):
        names = printable(f"{row['theme_name']} -> {row['next_name']}")
        print(f"  {row['lift']:>5.1f}  (95%: {row['low']:.1f} to {row['high']:.1f})  {names}")
