"""What commands that take a checkpoint share: opening it, and choosing the data to go with it."""

from contextlib import suppress

from convpgds.config import Config, inherit
from convpgds.errors import UserError
from convpgds.predict.checkpoint import read_checkpoint, to_predictor
from convpgds.predict.predictor import Predictor
from convpgds.text import Corpus, DataSettings, prepare
from convpgds.training.settings import build, check_evaluation, choose_device, import_modules

_FILE_FORMAT = ("encoding", "text", "label", "id", "split", "multilabel", "label_separator")


def open_predictor(config: Config) -> Predictor:
    """`config["ckpt"]`, with the evaluation settings that the user gave."""
    backend = config.get("backend", "cpu")
    device = choose_device(backend)
    import_modules(config["imports"])
    content = read_checkpoint(config["ckpt"])
    settings = inherit(content["config"], config, _given(config, "evaluation"))
    check_evaluation(settings)
    return to_predictor(content, settings, backend, device)


def new_data(config: Config, predictor: Predictor) -> DataSettings:
    """Settings for a file that training did not see: its columns are named as training's were.

    Every row is a test row, unless a split column or the user says otherwise.
    """
    stored, given = predictor.config["data"], _given(config, "data")
    data = config["data"] | {"test_share": 1}
    if "data" not in given and stored["name"] == "file":
        data |= {key: stored[key] for key in (*_FILE_FORMAT, "paragraphs")}
    elif predictor.codebook.multilabel and data["name"] == "file":
        data["multilabel"] = True
    keys = [key for key in given if key != "data"]
    return build(DataSettings, inherit({"data": data}, config, keys), "data")


def open_corpus(config: Config, predictor: Predictor) -> Corpus:
    """Training's own corpus and split, even from a file that has moved; or else the new data."""
    stored, given = predictor.config, _given(config, "data")
    keys = [key for key in given if key != "data"]
    reading = [key for key in keys if key.removeprefix("data.") in ("path", *_FILE_FORMAT)]

    def as_trained(changed: list[str]) -> Corpus:
        settings = build(DataSettings, inherit(stored, config, changed), "data")
        return prepare(settings, stored["seed"], predictor.codebook)

    if not {"data", "data.path"} & set(given):
        corpus = as_trained(keys)
        if not given and corpus.fingerprint != predictor.fingerprint:
            raise UserError(
                f"{stored['data']['path'] or 'The data'} has changed since training, so its test "
                "part is lost. To score every row of a file, give data.path=FILE."
            )
        return corpus
    with suppress(UserError):  # another file need not be readable in training's way
        if "data" not in given or config["data"]["name"] == stored["data"]["name"]:
            corpus = as_trained(reading)
            if corpus.fingerprint == predictor.fingerprint:
                return corpus if keys == reading else as_trained(keys)
    return prepare(new_data(config, predictor), stored["seed"], predictor.codebook)


def _given(config: Config, group: str) -> list[str]:
    return [key for key in config.get("given", ()) if key.partition(".")[0] == group]
