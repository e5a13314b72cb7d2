"""What the commands that write results from a checkpoint share."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from convpgds.analysis.frames import in_chunks
from convpgds.cli.inputs import new_data, open_corpus
from convpgds.config import Config
from convpgds.errors import UserError
from convpgds.predict.predictor import Predictor
from convpgds.tables import MissingColumnError, write_table
from convpgds.text import Corpus, read_documents

_OPTIONAL_COLUMNS = ("label", "id", "split")


def write_rows(
    config: Config, predictor: Predictor, tabulate: Callable[[Predictor, Corpus], pd.DataFrame]
) -> None:
    """Stream the data through `tabulate` into `config["out"]`, ignoring labels and splits."""
    data = new_data(_without_absent(config, predictor, ["id"]), predictor)
    data = replace(data, label=None, split=None)
    out = Path(str(config["out"])).expanduser()
    if data.path is not None and out.resolve() == Path(data.path).expanduser().resolve():
        raise UserError(f"out={out} is the input file; give another name.")
    statuses: Counter[str] = Counter()

    def frames() -> Iterator[pd.DataFrame]:
        with tqdm(unit=" rows", disable=None, leave=False) as progress:
            for chunk in in_chunks(read_documents(data), predictor.codebook):
                frame = tabulate(predictor, chunk)
                statuses.update(frame["status"])
                progress.update(len(frame))
                yield frame

    write_table(out, frames())
    faults = [f"{n:,} {status}" for status, n in sorted(statuses.items()) if status != "ok"]
    remark = f" Status: {', '.join(faults)}." if faults else ""
    print(f"Wrote {statuses.total():,} rows to {out}.{remark}")


def corpus_if_any(config: Config, predictor: Predictor) -> Corpus | None:
    """The data that the user named; or else training's, unless that has gone or changed."""
    if any(key.partition(".")[0] == "data" for key in config.get("given", ())):
        return open_corpus(_without_absent(config, predictor, _OPTIONAL_COLUMNS), predictor)
    try:
        return open_corpus(config, predictor)
    except UserError as error:
        print(
            f"Going without documents, since the training data cannot be used: {error}",
            file=sys.stderr,
        )
        return None


def _without_absent(config: Config, predictor: Predictor, roles: Sequence[str]) -> Config:
    """A new file need not have the columns that only training named, other than the text."""
    data, given = new_data(config, predictor), config.get("given", [])
    named = [r for r in roles if getattr(data, r) not in (r, None) and f"data.{r}" not in given]
    if data.path is None or not named:
        return config
    bare = replace(data, label=None, id=None, split=None)
    next(read_documents(bare), None)  # any fault but an absent optional column is raised here
    for role in named:
        try:
            next(read_documents(replace(bare, **{role: getattr(data, role)})), None)
        except UserError as error:
            if not isinstance(error.__cause__, MissingColumnError):
                raise
            print(
                f"{data.path} has no {getattr(data, role)!r}; using data.{role}=null.",
                file=sys.stderr,
            )
            given = [*given, f"data.{role}"]
            config = config | {"data": config["data"] | {role: None}, "given": given}
    return config
