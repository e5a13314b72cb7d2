"""How a file that training did not see is read."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from convpgds.cli.display import warn
from convpgds.cli.settings import WithData
from convpgds.config.schema import Config
from convpgds.errors import UserError
from convpgds.fitted.predictor import Predictor
from convpgds.io.tables import MissingColumnError
from convpgds.io.tables.rows import fold_name
from convpgds.text import DataSettings, read_documents
from convpgds.text.settings import DESIGN, FILE_FORMAT
from convpgds.text.sources import column_names

OF_A_ROW = ("label", "id", "split")
COMPARED = ("time", "group")
WORKSHEET = ("id", "text", "label", "guess")  # the columns of `suggest`

_NONE: Config = dict.fromkeys((*OF_A_ROW, *COMPARED, *DESIGN)) | {"keep": ()}


def new_data(
    settings: WithData, predictor: Predictor, optional: Sequence[str] = (), quietly: bool = False
) -> DataSettings:
    """What the user does not name is as in training, unless they name another kind of `data`.

    `optional` are the roles that the command can do without. Each has training's column if the
    file has it, and else none, which is said. Every row is a test row, unless a split column or
    the user says otherwise.
    """
    stored, named = predictor.plan.data, settings.named("data")
    inherited: Config = {"test_share": 1}
    if "data" not in settings.given and stored.name == "file":
        inherited |= {key: getattr(stored, key) for key in (*FILE_FORMAT, "paragraphs", *optional)}
        inherited |= _of_a_worksheet(settings.data, predictor)
    elif predictor.codebook.multilabel and settings.data.name == "file":
        inherited["multilabel"] = True
    data = replace(settings.data, **inherited | named)
    bare = replace(data, **_NONE)
    for role in optional if data.path else ():
        column = getattr(data, role)
        if role in named or column == getattr(DataSettings, role) or column == _NONE[role]:
            continue
        if _lacks_a_column(replace(bare, **{role: column})) and not _lacks_a_column(bare):
            names = ", ".join(map(repr, column if role == "keep" else [column]))
            if not quietly:
                warn(f"{data.path} has no {names}; going on without data.{role}.")
            data = replace(data, **{role: _NONE[role]})
    return data


def _of_a_worksheet(data: DataSettings, predictor: Predictor) -> Config:
    """The file of `suggest` has our names for its columns, in place of training's."""
    stored, names = predictor.plan.data, set()
    ours: Config = {role: role for role in ("text", *OF_A_ROW)}
    ours["multilabel"] = predictor.codebook.multilabel or stored.multilabel
    if data.path and any(getattr(stored, key) != value for key, value in ours.items()):
        with suppress(UserError):
            names = set(map(fold_name, column_names(DataSettings(path=data.path))))
    if not names.issuperset(WORKSHEET):
        return {}
    columns = {role: [getattr(stored, role)] for role in OF_A_ROW} | {"text": stored.text_columns}
    there = [role for role, own in columns.items() if names.issuperset(map(fold_name, own))]
    there += ["split"] * (stored.split is None)
    return {key: value for key, value in ours.items() if key not in there}


def _lacks_a_column(data: DataSettings) -> bool:
    try:
        next(read_documents(data), None)
    except UserError as error:
        return isinstance(error.__cause__, MissingColumnError)
    return False
