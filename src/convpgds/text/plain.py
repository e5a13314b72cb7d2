"""Text files: a document a line or a paragraph, unless the file turns out to be a table."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from convpgds.errors import UserError
from convpgds.io.tables import MissingColumnError, Notes, open_text
from convpgds.io.tables.grids import TOP_ROWS
from convpgds.io.tables.limits import MAX_TEXT_BYTES, MEGABYTE
from convpgds.io.tables.rows import fold_name
from convpgds.text.document import Document
from convpgds.text.settings import DataSettings

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+?),?(?!\S)")
_JSON = re.compile(r"""\s*(\[?\{"|"[^"]+": |[]{}[],?$)""")
_TAGGED = re.compile(
    r"([A-Z][A-Z0-9]{1,3} {0,2}- |%[A-Z0-9] |(?:PT|AU|TI|SO|AB|PY|UT) |\w+ *= *\{)"
)
_SUBTITLE = re.compile(r"[\d:.,]+ --> \d")
_SEPARATORS = "\t,;|"
_TOP_CHARACTERS = 100_000


def is_table(path: Path, settings: DataSettings) -> bool:
    """Spreadsheets save tables as .txt. One has a header, or else the user names its columns."""
    if settings.separator is not None or settings.dialect.quote == "'":
        return True
    lines = _top(path, settings)
    if any(_is_header(line, number == 0, settings) for number, line in enumerate(lines)):
        return True
    return bool(settings.named_columns) and _separator(lines) is not None


def is_fasttext(path: Path, settings: DataSettings) -> bool:
    """Whether most lines start with a label."""
    lines = _top(path, settings)
    return 2 * sum(map(bool, map(_FASTTEXT_LABEL.match, lines))) > len(lines)


def read_lines(path: Path, settings: DataSettings, notes: Notes) -> Iterator[Document]:
    """A document a line, or a paragraph. The id is the number of its first line."""
    for role, column in settings.named_columns.items():
        if role != "text":  # a model's own name for its text does no harm
            cause = MissingColumnError(f"{path} is plain text, so it has no column {column!r}.")
            raise UserError(f"{cause} Set data.{role}=null, or data.format=csv.") from cause
    if settings.format is None and (advice := _structure(path, settings)):
        notes.warn(f"{path.name} is read as prose, but {advice}. Or confirm with data.format=text.")
    with open_text(path, settings.encoding) as file:
        lines = enumerate((line.rstrip("\r\n") for line in file), 1)
        done = 0
        for filled, run in groupby(lines, lambda line: bool(line[1].strip())):
            if filled and settings.paragraphs:
                yield _paragraph(path, run)
            for number, text in run if filled else ():
                # Blank lines are documents too, but only before another.
                yield from (Document(str(blank), "") for blank in range(done + 1, number))
                yield Document(str(done := number), text)


def read_fasttext(path: Path, settings: DataSettings) -> Iterator[Document]:
    """Lines such as `__label__pos __label__price Good value.`"""
    with open_text(path, settings.encoding) as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                labels = tuple(dict.fromkeys(_FASTTEXT_LABEL.findall(line))) or None
                yield Document(str(number), _FASTTEXT_LABEL.sub("", line).strip(), labels)


def _paragraph(path: Path, lines: Iterator[tuple[int, str]]) -> Document:
    first, text = next(lines)
    texts, size = [text], len(text)
    for _, text in lines:
        texts.append(text)
        if (size := size + len(text) + 10) > MAX_TEXT_BYTES:  # a line takes memory of its own
            raise UserError(
                f"{path}, row {first}: a paragraph of over {MAX_TEXT_BYTES // MEGABYTE} MB, which "
                "is the limit. For a document a line, set data.paragraphs=false."
            )
    return Document(str(first), "\n".join(texts))


def _start(path: Path, settings: DataSettings) -> str:
    with open_text(path, settings.encoding) as file:
        return file.read(_TOP_CHARACTERS)


def _top(path: Path, settings: DataSettings) -> list[str]:
    top = _start(path, settings)
    lines = re.split(r"[\r\n]+", top)[: -1 if len(top) == _TOP_CHARACTERS else None] or [top]
    return [line for line in lines if line.strip()][:TOP_ROWS]


def _is_header(line: str, is_first: bool, settings: DataSettings) -> bool:
    """Prose can hold the word "text" between commas too, but then with a space after them."""
    if any(isinstance(column, int) for column in settings.text_columns):
        return False
    names = {fold_name(name.strip(' "')) for name in re.split(r"[\t,;|]", line)}
    if not names >= set(map(fold_name, settings.text_columns)):
        return False
    roles = (settings.label, settings.id, settings.split, "label", "id")
    if "\t" in line or any(fold_name(role) in names for role in roles if role is not None):
        return True
    tight = not re.search(r"[,;|] ", line)
    if settings.text == "text":
        return tight and is_first
    return (tight or not line.rstrip().endswith(tuple(".!?"))) and (is_first or len(names) > 1)


def _separator(lines: list[str]) -> str | None:
    """The mark that nearly every line has equally often, leaving out those of prose."""
    for mark in _SEPARATORS if lines else ():
        cell_end = r"\t(?<=\S\t)" if mark == "\t" else rf"[{mark}](?! |$)(?<!\d,(?=\d{{3}}\b))"
        counts = [len(re.findall(cell_end, line)) for line in lines]
        usual = max(counts, key=counts.count)
        alike = len(counts) - counts.count(0) if mark == "\t" else counts.count(usual)
        if usual and alike >= 0.8 * len(lines):
            return mark
    return None


def _is_wrapped(text: str) -> bool:
    """Blank lines set off blocks, whose inner lines mostly stop in the middle of a sentence."""
    blocks = [
        list(run) for filled, run in groupby(map(str.strip, text.splitlines()), bool) if filled
    ]
    inner = [line for block in blocks for line in block[:-1]]
    n_cut = sum(line[-1].isalnum() or line[-1] in ",-" for line in inner)
    n_ended = sum(not block[-1][-1].isalnum() for block in blocks)
    return (
        len(inner) >= len(blocks) > 2 and n_cut > 0.6 * len(inner) and n_ended > 0.8 * len(blocks)
    )


def _structure(path: Path, settings: DataSettings) -> str | None:
    """What the lines seem to hold besides prose, and how to read that."""
    lines = _top(path, settings)
    if 2 * sum("__label__" in line for line in lines) > len(lines):
        return "it has fastText's labels. To read them, set data.format=fasttext"
    if 2 * sum(map(bool, map(_JSON.match, lines))) > len(lines):
        return "its lines look like JSON. To read that, set data.format=jsonl"
    if len({tag[0] for tag in map(_TAGGED.match, map(str.strip, lines)) if tag}) > 2:
        return "its lines look like a bibliography's fields. Export the records as a table"
    if sum(map(bool, map(_SUBTITLE.match, lines))) > 1:
        return "it has the times of subtitles. To read those, set data.format=srt or vtt"
    if mark := _separator(lines):
        kind = "tsv" if mark == "\t" else "csv"
        first = ", ".join(repr(name.strip()[:20]) for name in lines[0].split(mark)[:30])
        return (
            f"its lines look like a table that starts {first}. To read that, set "
            f"data.format={kind} and name or number the columns with data.text and data.label"
        )
    if not settings.paragraphs and _is_wrapped(_start(path, settings)):
        return (
            "each line is a document, and its paragraphs look wrapped. For a document a "
            "paragraph, set data.paragraphs=true"
        )
    return None
