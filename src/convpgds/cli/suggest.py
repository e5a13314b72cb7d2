"""`convpgds suggest`"""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

import pandas as pd

from convpgds.analysis.frames import DOCUMENTS_IN_A_CHUNK
from convpgds.analysis.prevalence.drawing import draw
from convpgds.analysis.prevalence.guesses import known_classes
from convpgds.analysis.prevalence.marks import MARK, ORDER, mark_of, read_marked, with_mark
from convpgds.analysis.suggestions import label_separator, suggest, worksheet
from convpgds.cli.analysis_settings import Suggest
from convpgds.cli.columns import OF_A_ROW, WORKSHEET, new_data
from convpgds.cli.display import warn
from convpgds.cli.inputs import refuse_unused, with_predictor
from convpgds.cli.outputs import OF_THE_PARTS
from convpgds.fitted.predictor import Predictor
from convpgds.io.tables import Look, Notes, write_table
from convpgds.io.tables.rows import fold_name
from convpgds.text import DataSettings, Document, read_documents
from convpgds.text.sources import column_names

_NO_COLUMN = re.compile(r"\s*|.* \(continued \d+\)")
_OUR_MARK, _OUR_ORDER = "\0", "\1"  # keys apart from those of a user's own columns
_OUR_NAMES = {_OUR_MARK: MARK, _OUR_ORDER: ORDER}


@with_predictor
def run(settings: Suggest, predictor: Predictor) -> None:
    refuse_unused(settings, predictor, "data", OF_THE_PARTS, "every row is used")
    refuse_unused(settings, predictor, "data", ("time", "group"), "data.keep copies a column")
    data = new_data(settings, predictor, OF_A_ROW)
    (_draw if settings.random else _choose)(settings, predictor, data)


def _choose(settings: Suggest, predictor: Predictor, data: DataSettings) -> None:
    out, kept = settings.out, data.keep
    is_marked = settings.rest and _is_marked(data)
    if is_marked:  # the sample, and the columns that `prevalence` will need, go on
        names = set(map(fold_name, column_names(data)))
        kept = (*(c for c in (MARK, ORDER) if fold_name(c) in names), *_other_columns(data, True))
        data = replace(data, keep=kept)
    places, chosen, guesses, notes = suggest(predictor, read_documents(data), settings.n)
    for note in notes:
        warn(note)

    def rest() -> Iterator[Document]:
        taken = set(places)
        documents = read_documents(data, Notes()) if settings.rest else ()
        return (each for j, each in enumerate(documents) if j not in taken)

    options = _write(settings, predictor, data, chosen, guesses, rest, [*map(str, kept)])
    if settings.rest:
        print(f"Wrote {out}. Fill in the label of its first {len(chosen):,} rows, and then:")
        print(f"  {shlex.join(['convpgds', 'train', f'data.path={out}', *options])}")
    else:
        print(
            f"Wrote {len(chosen):,} rows to {out}. Training gains most from the unlabelled text: "
            "copy the labels back by id, or give rest=true for a file that holds it all."
        )


def _draw(settings: Suggest, predictor: Predictor, data: DataSettings) -> None:
    kept = _other_columns(data, _is_marked(data)) if settings.rest else [*map(str, data.keep)]
    file = read_marked(replace(data, keep=tuple(kept)))
    n = settings.n if "n" in settings.given or settings.n != Suggest.n else None
    drawn = draw(predictor, file, n, settings.margin, settings.seed, settings.level)
    taken = {place: str(number) for number, place in enumerate(drawn.places, 1)}
    documents = [
        replace(each, columns={**each.columns, _OUR_MARK: mark or None, _OUR_ORDER: taken.get(j)})
        for j, (each, mark) in enumerate(zip(file.documents, drawn.marks, strict=True))
    ]
    rest = [each for j, each in enumerate(documents) if settings.rest and j not in taken]
    sample = [documents[place] for place in drawn.places]
    options = _write(
        settings, predictor, data, sample, drawn.guesses, lambda: rest, [*_OUR_NAMES, *kept]
    )

    options += [f"level={settings.level}"] * bool(settings.level)
    command = "convpgds", "prevalence", f"ckpt={settings.ckpt}", f"data.path={settings.out}"
    added = f", of which the last {drawn.n_new:,} are new" * (drawn.n_new < len(sample))
    print(f"Wrote {settings.out}. Its first {len(sample):,} rows are a random sample{added}.")
    print(*drawn.advice, sep="\n")
    if settings.rest:
        print(f"Fill in their labels from the top, and then:\n  {shlex.join([*command, *options])}")
    else:
        print(
            "`prevalence` gains most from the other rows: copy the labels, "
            f"`{MARK}` and `{ORDER}` back by id, or give rest=true for a file that holds it all."
        )


def _is_marked(data: DataSettings) -> bool:
    if MARK not in map(fold_name, column_names(data)):
        return False
    return any(map(mark_of, read_documents(with_mark(data), Notes())))


def _other_columns(data: DataSettings, is_marked: bool) -> list[str]:
    """Those of `data.keep`; or else all that have no role, and that we do not write anew."""
    names = column_names(data)
    folded = list(map(fold_name, names))
    ours = [MARK, fold_name(ORDER)] * is_marked + ["guess"] * set(folded).issuperset(WORKSHEET)
    roles = [*data.text_columns, *(getattr(data, role) for role in OF_A_ROW)]
    taken = {*ours, *(fold_name(role) for role in roles if role is not None)}
    if data.keep:
        return [str(name) for name in data.keep if fold_name(name) not in ours]
    return [
        name
        for name, own in zip(names, folded, strict=True)
        if own not in taken and folded.count(own) == 1 and not _NO_COLUMN.fullmatch(name)
    ]


def _write(
    settings: Suggest,
    predictor: Predictor,
    data: DataSettings,
    first: Sequence[Document],
    guesses: Sequence[str],
    rest: Callable[[], Iterable[Document]],
    kept: Sequence[str],
) -> list[str]:
    """Gives the settings with which the file reads back."""
    has_split, multilabel = False, predictor.codebook.multilabel or data.several_labels
    used: dict[str, None] = {}
    for document in chain(first, rest()):
        has_split |= bool(document.split) and settings.rest
        multilabel |= document.labels is not None and len(document.labels) != 1
        used.update(dict.fromkeys(document.labels or ()))

    def table(documents: Sequence[Document], guesses: Sequence[str] | None) -> pd.DataFrame:
        more = [("split", [each.split for each in documents])] * has_split
        more += [(c, [each.columns.get(c) for each in documents]) for c in kept]
        columns = (
            pd.Series(cells, name=_OUR_NAMES.get(name, name), dtype="string")
            for name, cells in more
        )
        return pd.concat([worksheet(predictor, documents, guesses, multilabel), *columns], axis=1)

    def tables() -> Iterator[pd.DataFrame]:
        yield table(first, guesses)
        others = iter(rest())
        while chunk := list(islice(others, DOCUMENTS_IN_A_CHUNK)):
            yield table(chunk, None)

    has_classes = predictor.can_classify or predictor.themes
    classes = known_classes(predictor, settings.level) if has_classes else []
    choices = {"label": list(dict.fromkeys([*classes, *used]))}
    # A coder who sees the guess leans towards it, and then no longer checks it.
    look = Look(
        "to label", numeric=[ORDER, *kept], hidden=["guess"] * settings.random, choices=choices
    )
    write_table(settings.out, tables(), for_excel=True, look=look)
    return [f"data.label_separator='{label_separator(predictor)}'"] * multilabel
