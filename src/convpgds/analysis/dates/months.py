"""Months' names, in any language that dateparser knows."""

import re
from collections import Counter
from collections.abc import Mapping

_TELLING, _MOST = 24, 2_000  # wordings: those that choose the languages, and those that are read
_SETTINGS = {"PARSERS": ["absolute-time"], "REQUIRE_PARTS": ["month"]}


def name_months(rows: Mapping[str, int]) -> dict[str, int]:
    """The month, from 1, that each text names, if it does. `rows` counts each text.

    The library reads each wording once, with stand-ins for its numbers. The language that reads
    most rows goes first, since `listopad` is November in Polish and October in Croatian.
    """
    if not rows:
        return {}
    from dateparser.date import DateDataParser

    wordings = {text: re.sub(r"\d+", _stand_in, text) for text in rows}
    counts = Counter[str]()
    for text, wording in wordings.items():
        counts[wording] += rows[text]
    common = sorted(counts, key=lambda wording: (-counts[wording], wording))[:_MOST]

    def read(language: str) -> dict[str, int]:
        parser = DateDataParser(locales=[language], settings=_SETTINGS)
        dates = {wording: parser.get_date_data(wording).date_obj for wording in common}
        return {wording: date.month for wording, date in dates.items() if date}

    anyone = DateDataParser(try_previous_locales=False, settings=_SETTINGS)
    languages = {anyone.get_date_data(wording).locale for wording in common[:_TELLING]}
    readings = [read(language) for language in sorted(filter(None, languages))]
    months: dict[str, int] = {}
    for reading in sorted(readings, key=lambda reading: sum(map(counts.__getitem__, reading))):
        months |= reading
    return {text: months[wording] for text, wording in wordings.items() if wording in months}


def _stand_in(number: re.Match[str]) -> str:
    """A year, or a number that can be a day or a year but no month."""
    return "2020" if len(number[0]) > 2 else "20"
