"""The `data` group of the config, checked once."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Self

from convpgds.errors import UserError, check_choice, check_count, check_positive
from convpgds.io.tables import Column, Dialect
from convpgds.io.tables.reading import READERS
from convpgds.text.stop_words import check_stop_words, stop_words_of, with_absolute_paths
from convpgds.text.tokenizer import Tokenizer

NAMES = ("demo", "file", "imdb", "reuters", "elec", "imdb10", "yelp14", "synthetic")
FORMATS = (*READERS, "text", "fasttext")
MAX_VOCABULARY = 1_000_000

FILE_FORMAT = (
    "encoding",
    "text",
    "label",
    "id",
    "split",
    "multilabel",
    "label_separator",
    "unlabelled",
)
"""What a new file is taken to share with training's. To inherit `skip_rows` could lose rows."""
FILE_LAYOUT = ("format", "separator", "quote", "escape", "sheet", "skip_rows", "paragraphs")
"""The other keys that say how a file is written."""

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "bar": "|", "space": " "}
_QUOTES = {"double": '"', "single": "'", "none": None}


@dataclass(frozen=True)
class DataSettings:
    """The defaults are those of `data=file`. See docs/data.md."""

    name: str = "file"  # file, or a named data set
    path: str | None = None  # a table, a text file or a folder
    encoding: str = "utf-8"  # Excel's plain CSV is often cp1252
    format: str | None = None  # csv, tsv, jsonl, parquet, xlsx, text or fasttext; null goes by name
    separator: str | None = None  # comma, semicolon, tab, bar, space or a character; null finds it
    quote: str | None = "double"  # or single; or none, where quotes are just text
    escape: str | None = None  # backslash, where a quote in a cell follows one, as from Spark
    sheet: str | tuple[str, ...] | None = None  # of a workbook, or a list; null is all with text
    skip_rows: int = 0  # below the header, such as a survey's row of questions

    # Columns, by name; or by number, from 1, in a file with no header. null ignores one.
    text: Column | tuple[Column, ...] = "text"  # the column of text, or a list of them to join
    label: Column | None = "label"  # the column of classes; a blank cell is unlabelled
    id: Column | None = "id"  # the column that names each document in the output
    split: Column | None = "split"  # the column that says train, validation or test
    time: Column | None = None  # the column of dates
    group: Column | None = None  # the column of groups to compare
    keep: tuple[Column, ...] = ()  # columns to copy to the output
    unlabelled: str | tuple[str, ...] | None = None  # a label, or a list, that means none: -1, say
    multilabel: bool = False  # several labels a document
    label_separator: str | None = None  # between several labels, by default ";"; implies multilabel
    paragraphs: bool = False  # in a text file, a document is a paragraph and not a line
    extra_unlabelled: bool = False  # also read the 50,000 unlabelled reviews in IMDB's archive

    # Tokens
    lowercase: bool = Tokenizer.lowercase  # one word for Good and good
    tokens: str = Tokenizer.tokens  # or spaces, for text that is already split
    sentences: str = Tokenizer.sentences  # or lines, for a sentence a line
    stop_words: str | tuple[str, ...] | None = None  # english, a .txt file, or a list of any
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
        self._check_columns()
        check_choice("data.format", self.format or "csv", FORMATS)
        check_count("data.skip_rows", self.skip_rows, 0)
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
        for key in ("stop_words", "unlabelled", "sheet"):
            if isinstance(value := getattr(self, key), list | PathLike):
                object.__setattr__(
                    self, key, tuple(value) if isinstance(value, list) else str(value)
                )
        check_stop_words(self.stop_words)
        self._tokenizer([])  # which checks its own settings
        self.dialect  # noqa: B018 (the same)

    def _check_columns(self) -> None:
        for key in ("label", "id", "split", "time", "group"):
            if type(value := getattr(self, key)) not in (str, int, type(None)):
                raise UserError(f"data.{key} is {value!r}; give one column's name or number.")
        object.__setattr__(self, "keep", _as_tuple("keep", self.keep))
        if not (texts := _as_tuple("text", self.text)):
            raise UserError(f"data.text is {self.text!r}; give a column's name or number.")
        object.__setattr__(self, "text", texts if len(texts) > 1 else texts[0])

    def resolved(self) -> Self:
        """With absolute paths, so that a checkpoint finds its files from any folder."""
        path = self.path and str(Path(self.path).expanduser().resolve())
        return replace(self, path=path, stop_words=with_absolute_paths(self.stop_words, self.rules))

    @property
    def text_columns(self) -> tuple[Column, ...]:
        return self.text if isinstance(self.text, tuple) else (self.text,)

    @property
    def named_columns(self) -> dict[str, Column]:
        """The roles whose columns the user chose, which must therefore exist."""
        roles = ("text", "label", "id", "split")
        return {r: column for r in roles if (column := getattr(self, r)) not in (r, None)}

    @property
    def missing_labels(self) -> list[str]:
        given = self.unlabelled if isinstance(self.unlabelled, tuple) else (self.unlabelled,)
        return [] if self.unlabelled is None else ["null" if x is None else str(x) for x in given]

    @cached_property
    def dialect(self) -> Dialect:
        separator = _mark("separator", self.separator, _SEPARATORS)
        quote = _mark("quote", self.quote, _QUOTES)
        if quote is not None and quote in (separator or ",;|\t"):
            raise UserError(f"data.quote is {quote!r}, which separates cells.")
        check_choice("data.escape", self.escape, (None, "backslash"))
        escape = self.escape and "\\"
        sheets = tuple(map(str, _as_tuple("sheet", self.sheet)))
        return Dialect(
            self.format, separator, quote, self.skip_rows, escape, self.rules > 1, sheets
        )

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
        return self._tokenizer(stop_words_of(self.stop_words, self.rules))

    def _tokenizer(self, stop_words: list[str]) -> Tokenizer:
        options = {field.name: getattr(self, field.name) for field in fields(Tokenizer)}
        return Tokenizer(**{**options, "stop_words": stop_words})


def _mark(key: str, value: object, names: Mapping[str, str | None]) -> str | None:
    """A character, as itself or by a name that needs no quotes in a shell."""
    if value is None or (isinstance(value, str) and len(value) == 1 and value not in "\r\n"):
        return value
    if not isinstance(value, str) or value not in names:
        raise UserError(f"data.{key} is {value!r}; give one character, or {', '.join(names)}.")
    return names[value]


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
