"""What a reader may report from a fit and what they may not, in plain words."""

from typing import NamedTuple

import pandas as pd

from convpgds.report.tucker.wording import listed, plural, short
from convpgds.tucker.comparison import taxon_mode
from convpgds.tucker.reliability import unrepeated
from convpgds.tucker.results import Results
from convpgds.tucker.trust import failures

_MOST_NUMBERS = 12


class Verdict(NamedTuple):
    may_report: bool
    what: str
    why: str


def verdicts(results: Results) -> list[Verdict]:
    return [*_of_groups(results), *_of_patterns(results), *_of_predictions(results)]


def repetition(components: pd.DataFrame) -> str:
    """How many of each mode's patterns repeat, as one phrase."""
    modes = components.groupby("mode", sort=False)["repeats"]
    return listed([f"{each.sum()} of {len(each)} for {short(mode)}" for mode, each in modes])


def _of_groups(results: Results) -> list[Verdict]:
    if results.comparison is None or results.comparison.pairs.empty:
        return []
    time, taxa = results.tensor.time, plural(str(taxon_mode(results.tensor)))
    what = f"Which groups differ, in which {taxa}{' and when' if time else ''}."
    why = "The shares, ratios and p-values come from the observed counts, and not the patterns."
    found = [Verdict(True, what, why)]
    if time and len(unrepeated(results.components.query("mode == @time"))):
        what = f"That a difference starts or ends at exactly the {short(time)} given."
        found.append(Verdict(False, what, "Another run may cut the periods elsewhere."))
    return found


def _of_patterns(results: Results) -> list[Verdict]:
    runs, failed = results.settings.chains, failures(results.metrics)
    if runs == 1:
        why = "The fit ran once, so nothing shows that they would come back. Fit with chains=4."
        return [Verdict(False, "The patterns, or their intervals.", why)]
    found = []
    for mode, rows in results.components.groupby("mode", sort=False):
        if len(sure := rows[rows["repeats"]]):
            least = sure["found_in"].min()
            why = f"Found in {'all' if least == runs else f'at least {least} of'} {runs} runs."
            found.append(Verdict(True, _named(sure, mode), why))
        if len(unsure := rows[~rows["repeats"]]):
            why = "Other runs divided the same counts in another way."
            why = why if len(unrepeated(rows)) else "Very few counts, and not found again."
            what = f"Any {'other ' * bool(len(sure))}pattern of {short(mode)}."
            found.append(Verdict(False, what if len(unsure) > 3 else _named(unsure, mode), why))
    what = "The patterns' intervals, and which patterns go together."
    if "diagnostics/outliers" in failed:
        why = "The counts vary more than this fit allows. Fit with likelihood=negative_binomial."
    elif "diagnostics/agreement" in failed:
        why = "They leave out the runs that found other patterns."
    elif "diagnostics/r_hat" not in results.metrics or any("diagnostics/" in f for f in failed):
        why = "The runs have not settled on one answer. Raising warmup and sweeps may help."
    else:
        return [*found, Verdict(True, what, "The runs settled on one answer.")]
    return [*found, Verdict(False, what, why)]


def _of_predictions(results: Results) -> list[Verdict]:
    if not len(results.tensor.missing):
        return []
    failed, what = failures(results.metrics), "The ranges predicted for missing counts."
    if (coverage := results.metrics.get("heldout/coverage")) is None:
        return [Verdict(False, what, "No counts were hidden to test them. Fit with heldout=0.1.")]
    why = f"They held {coverage:.0%} of the counts hidden as a test, and should hold 90%."
    found = [Verdict("heldout/coverage" not in failed, what, why)]
    if "heldout/r_hat" in failed:
        what = "A missing count's predicted value without its range."
        found.append(Verdict(False, what, "It differs from run to run."))
    return found


def _named(components: pd.DataFrame, mode: object) -> str:
    numbers = listed([*map(str, sorted(components["component"]))], _MOST_NUMBERS)
    return f"Pattern{'s' * (len(components) > 1)} {numbers} of {short(mode)}."
