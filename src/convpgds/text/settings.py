"""The `data` group of the config, checked once."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import Field

from convpgds.errors import UserError, check_choice
from convpgds.io.tables import Column, Dialect
from convpgds.io.tables.reading import READERS
from convpgds.io.validation import (
    Checked,
    Count,
    Filled,
    Many,
    Names,
    PathText,
    Share,
    Text,
    Whole,
    as_names,
)
from convpgds.text.stop_words import check_stop_words, stop_words_of, with_absolute_paths
from convpgds.text.tokenizer import DocumentLength, SentenceLength, Sentences, Tokenizer, Tokens

Name = Literal["demo", "file", "imdb", "reuters", "elec", "imdb10", "yelp14", "synthetic"]
NAMES = get_args(Name)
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
    "vectors",
)
"""What a new file is taken to share with training's. To inherit `skip_rows` could lose rows."""
FILE_LAYOUT = ("format", "separator", "quote", "escape", "sheet", "skip_rows", "paragraphs")
"""The other keys that say how a file is written."""
DESIGN = {
    "weight": "`prevalence` and `effects`, and for a report that shows either",
    "cluster": "`effects`, and for a report with a formula",
}
"""The keys that say how a survey was drawn, and the commands that allow for each."""
SEVERAL_GROUPS = (
    "Groups come from one column. For several, each with the others held fixed, use `effects` with "
    "a formula such as 'party + region'; or join them in one column."
)

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "bar": "|", "space": " "}
_QUOTES = {"double": '"', "single": "'", "none": None}


@dataclass(frozen=True)
class DataSettings(Checked):
    """The defaults are those of `data=file`. See docs/data.md."""

    PREFIX = "data."

    name: Name = "file"  # file, or a named data set
    path: PathText | None = None  # a table, a text file or a folder
    encoding: Filled = "utf-8"  # Excel's plain CSV is often cp1252
    # csv, tsv, jsonl, parquet, xlsx, sav, dta, vtt, srt, whatsapp, text or fasttext; null finds it
    format: str | None = None
    separator: Text | None = None  # comma, semicolon, tab, bar, space or a character; null finds it
    quote: Text | None = "double"  # or single; or none, where quotes are just text
    # backslash, where a quote in a cell follows one, as from Spark
    escape: Literal["backslash"] | None = None
    sheet: Text | Names | None = None  # of a workbook, or a list; null is all with text
    skip_rows: Whole = 0  # below the header, such as a survey's row of questions

    # Columns, by name; or by number, from 1, in a file with no header. null ignores one.
    text: Column | Many[Column] = "text"  # the column of text, or a list of them to join
    label: Column | None = "label"  # the column of classes; a blank cell is unlabelled
    id: Column | None = "id"  # the column that names each document in the output
    split: Column | None = "split"  # the column that says train, validation or test
    time: Column | None = None  # the column of dates
    group: Column | None = None  # the column of groups to compare
    weight: Column | None = None  # the column of survey weights, for prevalence and effects
    cluster: Column | None = None  # for effects: rows alike in it, as by respondent, are related
    keep: Many[Column] = ()  # columns to copy to the output
    vectors: Column | None = None  # the column of ready vectors, in place of a sentence encoder
    unlabelled: Text | Names | None = None  # a label, or a list, that means none: -1, say
    multilabel: bool = False  # several labels a document
    # between several labels, by default ";"; implies multilabel
    label_separator: Filled | None = None
    paragraphs: bool = False  # in a text file, a document is a paragraph and not a line
    extra_unlabelled: bool = False  # also read the 50,000 unlabelled reviews in IMDB's archive

    # Tokens
    lowercase: bool = Tokenizer.lowercase  # one word for Good and good
    tokens: Tokens = Tokenizer.tokens  # or spaces, for text that is already split
    sentences: Sentences = Tokenizer.sentences  # or lines, for a sentence a line
    stop_words: Text | Names | None = None  # english, a .txt file, or a list of any
    # the rest of a document is cut, and that is reported
    max_tokens: DocumentLength = Tokenizer.max_tokens
    # a longer sentence becomes several
    max_sentence_tokens: SentenceLength = Tokenizer.max_sentence_tokens
    # the unknown word included
    vocabulary_size: Annotated[int, Field(ge=2, le=MAX_VOCABULARY)] = 30_000
    min_count: Count | None = None  # of a word in the vocabulary; null is 2, or 1 in a tiny corpus

    # Parts
    min_tokens: Whole = 0  # leave shorter documents out of every part
    documents: Count | None = None  # train on at most this many, counting those for validation
    labelled: Whole | None = None  # keep only this many labels, validation's included
    validation_share: Share = 0.1  # of train, unless the split column marks a validation part
    validation_documents: Whole = 2_000  # at most
    test_share: Share = 0.2  # without a split column
    test_documents: Whole | None = None  # at most

    batch_size: Count | None = None  # documents in a step; null chooses
    workers: Count | None = None  # processes that tokenise; null is one a core, up to 8

    # The version of reading, tokenising and splitting. A checkpoint's codebook has its own.
    rules: int = field(default=Tokenizer.rules, metadata={"key": False})

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("data.format", self.format or "csv", FORMATS)
        check_stop_words(self.stop_words)
        self.dialect  # noqa: B018 (it checks the marks)
        if not self.text_columns:
            raise UserError("data.text is empty; give a column's name or number.")
        if len(self.text_columns) == 1:
            object.__setattr__(self, "text", self.text_columns[0])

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
        return list(as_names(self.unlabelled))

    @cached_property
    def dialect(self) -> Dialect:
        separator = _mark("separator", self.separator, _SEPARATORS)
        quote = _mark("quote", self.quote, _QUOTES)
        if quote is not None and quote in (separator or ",;|\t"):
            raise UserError(f"data.quote is {quote!r}, which separates cells.")
        escape = self.escape and "\\"
        sheets = as_names(self.sheet)
        return Dialect(
            self.format, separator, quote, self.skip_rows, escape, self.rules > 1, sheets
        )

    @property
    def several_labels(self) -> bool:
        return self.multilabel or self.label_separator is not None

    @property
    def carried(self) -> tuple[Column, ...]:
        """The columns that documents take along: `keep`, then those with a role."""
        columns = (*self.keep, self.time, self.group, self.weight, self.cluster)
        return tuple(dict.fromkeys(column for column in columns if column is not None))

    def check_design(self, used: Collection[str]) -> None:
        """Refuse a key of `DESIGN` that is not `used`, lest the numbers seem to allow for it."""
        for key, commands in DESIGN.items():
            if getattr(self, key) is not None and key not in used:
                raise UserError(f"data.{key} would have no effect here. It is for {commands}.")

    @cached_property
    def tokenizer(self) -> Tokenizer:
        options = {each.name: getattr(self, each.name) for each in fields(Tokenizer)}
        options["stop_words"] = stop_words_of(self.stop_words, self.rules)
        return Tokenizer(**options)


def _mark(key: str, value: str | None, names: Mapping[str, str | None]) -> str | None:
    """A character, as itself or by a name that needs no quotes in a shell."""
    if value is None or (len(value) == 1 and value not in "\r\n"):
        return value
    if value not in names:
        raise UserError(f"data.{key} is {value!r}; give one character, or {', '.join(names)}.")
    return names[value]
