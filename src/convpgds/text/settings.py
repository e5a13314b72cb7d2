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
    """The defaults are those of `data=file`. See docs/data.md."""

    name: str = "file"  # file, or a named data set
    path: str | None = None  # a table, a text file or a folder
    encoding: str = "utf-8"  # Excel's plain CSV is often cp1252

    # Columns, by name; or by number, from 1, in a file with no header. null ignores one.
    text: Column = "text"  # the column of text
    label: Column | None = "label"  # the column of classes; a blank cell is unlabelled
    id: Column | None = "id"  # the column that names each document in the output
    split: Column | None = "split"  # the column that says train, validation or test
    time: Column | None = None  # the column of dates
    group: Column | None = None  # the column of groups to compare
    keep: tuple[Column, ...] = ()  # columns to copy to the output
    multilabel: bool = False  # several labels a document
    label_separator: str | None = None  # between several labels, by default ";"; implies multilabel
    paragraphs: bool = False  # in a text file, a document is a paragraph and not a line
    extra_unlabelled: bool = False  # also read the 50,000 unlabelled reviews in IMDB's archive

    # Tokens
    lowercase: bool = Tokenizer.lowercase  # one word for Good and good
    tokens: str = Tokenizer.tokens  # or spaces, for text that is already split
    sentences: str = Tokenizer.sentences  # or lines, for a sentence a line
    stop_words: str | tuple[str, ...] | None = None  # english, or a list
    max_tokens: int = Tokenizer.max_tokens  # the rest of a document is cut, and that is reported
    max_sentence_tokens: int = Tokenizer.max_sentence_tokens  # a longer sentence becomes several
    vocabulary_size: int = 30_000  # the unknown word included
    min_count: int | None = None  # of a word in the vocabulary; null is 2, or 1 in a tiny corpus
    rules: int = Tokenizer.rules  # the version of reading, tokenising and splitting

    # Parts
    min_tokens: int = 0  # leave shorter documents out of every part
    documents: int | None = None  # train on at most this many, counting those for validation
    labelled: int | None = None  # keep only this many labels, validation's included
    validation_share: float = 0.1  # of train, unless the split column marks a validation part
    validation_documents: int = 2_000  # at most
    test_share: float = 0.2  # without a split column
    test_documents: int | None = None  # at most

    batch_size: int | None = None  # documents in a step; null chooses
    workers: int | None = None  # processes that tokenise; null is one a core, up to 8

    def __post_init__(self) -> None:
        check_choice("data.name", self.name, NAMES)
        for key in ("path", "encoding", "label_separator"):  # Hydra reads `2024` as a number
            if isinstance(value := getattr(self, key), PathLike | int):
                object.__setattr__(self, key, str(value))
            elif not (value and isinstance(value, str)) and (value, key) not in _MAY_BE_NULL:
                raise UserError(f"data.{key} is {value!r}; it must be text.")
        for key in ("text", "label", "id", "split", "time", "group"):
            value = getattr(self, key)
            if type(value) not in (str, int) and (value is not None or key == "text"):
                raise UserError(f"data.{key} is {value!r}; give one column's name or number.")
        object.__setattr__(self, "keep", _as_tuple("keep", self.keep))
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

    @property
    def carried(self) -> tuple[Column, ...]:
        """The columns that documents take along: `keep`, then the time and the group."""
        columns = (*self.keep, self.time, self.group)
        return tuple(dict.fromkeys(column for column in columns if column is not None))

    @cached_property
    def tokenizer(self) -> Tokenizer:
        options = {field.name: getattr(self, field.name) for field in fields(Tokenizer)}
        if self.stop_words == "english":
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

            options["stop_words"] = sorted(ENGLISH_STOP_WORDS)
        return Tokenizer(**{**options, "stop_words": options["stop_words"] or ()})


def _as_tuple(key: str, value: object) -> tuple[Column, ...]:
    """One name or number may stand for a list of one."""
    items = () if value is None else value if isinstance(value, list | tuple) else (value,)
    if any(type(item) not in (str, int) for item in items):
        raise UserError(f"data.{key} is {value!r}; give a list of names or numbers, such as [a,b].")
    return tuple(items)


_MAY_BE_NULL = [(None, "path"), (None, "label_separator")]
_OPTIONAL_COUNTS = {
    "min_count": 1,
    "documents": 1,
    "labelled": 0,
    "test_documents": 0,
    "batch_size": 1,
    "workers": 1,
}
