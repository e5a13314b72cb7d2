"""The `data` group of the config, checked once."""

from dataclasses import dataclass, fields
from functools import cached_property
from os import PathLike

from convpgds.errors import UserError, check_choice, check_count, check_positive
from convpgds.tables import Column
from convpgds.text.tokenizer import Tokenizer

NAMES = ("demo", "file", "imdb", "reuters", "elec", "imdb10", "yelp14", "synthetic")
MAX_VOCABULARY = 1_000_000


@dataclass(frozen=True)
class DataSettings:
    """The defaults are those of `data=file`; `configs/data/file.yaml` explains each key."""

    name: str = "file"
    path: str | None = None
    encoding: str = "utf-8"
    text: Column = "text"
    label: Column | None = "label"
    id: Column | None = "id"
    split: Column | None = "split"
    multilabel: bool = False
    label_separator: str | None = None
    paragraphs: bool = False
    extra_unlabelled: bool = False

    lowercase: bool = Tokenizer.lowercase
    tokens: str = Tokenizer.tokens
    sentences: str = Tokenizer.sentences
    stop_words: str | tuple[str, ...] | None = None
    max_tokens: int = Tokenizer.max_tokens
    max_sentence_tokens: int = Tokenizer.max_sentence_tokens
    vocabulary_size: int = 30_000
    min_count: int | None = None

    min_tokens: int = 0
    documents: int | None = None
    labelled: int | None = None
    validation_share: float = 0.1
    validation_documents: int = 2_000
    test_share: float = 0.2
    test_documents: int | None = None

    batch_size: int | None = None
    workers: int | None = None

    def __post_init__(self) -> None:
        check_choice("data.name", self.name, NAMES)
        for key in ("path", "encoding", "label_separator"):  # Hydra reads `2024` as a number
            if isinstance(value := getattr(self, key), PathLike | int):
                object.__setattr__(self, key, str(value))
            elif not (value and isinstance(value, str)) and (value, key) not in _MAY_BE_NULL:
                raise UserError(f"data.{key} is {value!r}; it must be text.")
        for key in ("text", "label", "id", "split"):
            value = getattr(self, key)
            if type(value) not in (str, int) and (value is not None or key == "text"):
                raise UserError(f"data.{key} is {value!r}; give one column's name or number.")
        for key in ("multilabel", "paragraphs", "extra_unlabelled"):
            check_choice(f"data.{key}", getattr(self, key), (True, False))

        check_count("data.vocabulary_size", self.vocabulary_size, 2, MAX_VOCABULARY)
        check_count("data.min_tokens", self.min_tokens, 0)
        check_count("data.validation_documents", self.validation_documents, 0)
        for key, least in _OPTIONAL_COUNTS.items():
            if getattr(self, key) is not None:
                check_count(f"data.{key}", getattr(self, key), least)
        for key in ("validation_share", "test_share"):
            check_positive(f"data.{key}", getattr(self, key), or_zero=True)
            if getattr(self, key) > 1:
                raise UserError(f"data.{key} is {getattr(self, key)}; it must be from 0 to 1.")
        if isinstance(self.stop_words, list):
            object.__setattr__(self, "stop_words", tuple(self.stop_words))
        self.tokenizer  # noqa: B018 (checks its own settings)

    @property
    def several_labels(self) -> bool:
        return self.multilabel or self.label_separator is not None

    @cached_property
    def tokenizer(self) -> Tokenizer:
        options = {field.name: getattr(self, field.name) for field in fields(Tokenizer)}
        if self.stop_words == "english":
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

            options["stop_words"] = sorted(ENGLISH_STOP_WORDS)
        return Tokenizer(**{**options, "stop_words": options["stop_words"] or ()})


_MAY_BE_NULL = [(None, "path"), (None, "label_separator")]
_OPTIONAL_COUNTS = {
    "min_count": 1,
    "documents": 1,
    "labelled": 0,
    "test_documents": 0,
    "batch_size": 1,
    "workers": 1,
}
