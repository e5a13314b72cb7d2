"""`convpgds suggest`"""

import shlex
from collections.abc import Iterator, Sequence
from itertools import islice

import pandas as pd

from convpgds.analysis.frames import DOCUMENTS_IN_A_CHUNK
from convpgds.analysis.suggestions import label_separator, suggest, worksheet
from convpgds.cli.analysis_settings import Suggest
from convpgds.cli.columns import OF_A_ROW, new_data
from convpgds.cli.display import warn
from convpgds.cli.inputs import refuse_unused, with_predictor
from convpgds.cli.outputs import OF_THE_PARTS
from convpgds.fitted.predictor import Predictor
from convpgds.io.tables import Notes, write_table
from convpgds.text import Document, read_documents


@with_predictor
def run(settings: Suggest, predictor: Predictor) -> None:
    out = settings.out
    refuse_unused(settings, predictor, "data", OF_THE_PARTS, "every row is used")
    refuse_unused(settings, predictor, "data", ("time", "group"), "data.keep copies a column")
    data = new_data(settings, predictor, OF_A_ROW)
    places, chosen, guesses, notes = suggest(predictor, read_documents(data), settings.n)
    for note in notes:
        warn(note)

    def rest() -> Iterator[Document]:
        taken = set(places)
        return (each for j, each in enumerate(read_documents(data, Notes())) if j not in taken)

    has_split, multilabel = False, predictor.codebook.multilabel or data.several_labels
    for document in rest() if settings.rest else ():
        has_split |= bool(document.split)
        multilabel |= document.labels is not None and len(document.labels) != 1

    def table(documents: Sequence[Document], guesses: Sequence[str] | None) -> pd.DataFrame:
        more = [("split", [each.split for each in documents])] * has_split
        more += [(str(c), [each.columns.get(str(c)) for each in documents]) for c in data.keep]
        columns = (pd.Series(cells, name=name, dtype="string") for name, cells in more)
        return pd.concat([worksheet(predictor, documents, guesses, multilabel), *columns], axis=1)

    def tables() -> Iterator[pd.DataFrame]:
        yield table(chosen, guesses)
        others = rest() if settings.rest else iter(())
        while chunk := list(islice(others, DOCUMENTS_IN_A_CHUNK)):
            yield table(chunk, None)

    write_table(out, tables(), for_excel=True)
    if settings.rest:
        print(f"Wrote {out}. Fill in the label of its first {len(chosen):,} rows, and then:")
        words = ["convpgds", "train", f"data.path={out}"]
        words += [f"data.label_separator='{label_separator(predictor)}'"] * multilabel
        print(f"  {shlex.join(words)}")
    else:
        print(
            f"Wrote {len(chosen):,} rows to {out}. Training gains most from the unlabelled text: "
            "copy the labels back by id, or give rest=true for a file that holds it all."
        )
