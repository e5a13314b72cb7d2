"""A user's own documents: which reader a path needs, and folders of files."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from convpgds.errors import UserError
from convpgds.io.documents import DOCUMENT_READERS
from convpgds.io.tables import Dialect, Notes, open_text, read_rows, suffix_of
from convpgds.io.tables.chats import is_chat
from convpgds.io.tables.files import checked_size
from convpgds.io.tables.limits import MAX_TEXT_BYTES, MEGABYTE
from convpgds.io.tables.reading import READERS, table_format
from convpgds.text.document import PART_NAMES, Document
from convpgds.text.plain import is_fasttext, is_table, read_fasttext, read_lines
from convpgds.text.settings import DataSettings
from convpgds.text.tabular import read_tables

T = TypeVar("T")

_PLAIN_SUFFIXES = (".txt", ".text", "")
_TEXT_SUFFIXES = (*_PLAIN_SUFFIXES, *DOCUMENT_READERS)
_MARKED_UP = (".md", ".html", ".htm")  # which rules 1 and 2 read as they stand
_SINCE_RULES_3 = (".docx", ".pdf", ".eml", ".sav", ".zsav", ".dta", ".vtt", ".srt")
_TRANSCRIPTS = ("vtt", "srt")  # which may share a folder
_HIDDEN = (".", "__MACOSX", "~$")  # the last is Word's or Excel's, beside a file that is open
_FILES_NAMED = 20
_UNLABELLED_FOLDERS = ("unlabelled", "unlabeled", "unsup")
_ABOUT_THE_DATA = re.compile(
    r"(readme|licen[cs]e|copying)(\.\w+)?|dataset_\w+\.json|state\.json|_(success|\w*metadata)",
    re.IGNORECASE,
)


def read_path(path: Path, settings: DataSettings, notes: Notes) -> Iterator[Document]:
    if path.is_dir():
        return _read_folder(path, settings, notes)
    if settings.format is None and suffix_of(path) in DOCUMENT_READERS:
        return iter(
            [Document(path.name, DOCUMENT_READERS[suffix_of(path)](path, settings.encoding))]
        )
    if settings.format is None and (suffix_of(path) == ".zip" or _is_chat(path, settings)):
        settings = replace(settings, format="whatsapp")
    plain = settings.format is None and suffix_of(path) in _PLAIN_SUFFIXES
    plain = plain and not is_table(path, settings)
    if settings.format == "fasttext" or (plain and is_fasttext(path, settings)):
        return notes.skip(read_fasttext(path, settings), settings.skip_rows)
    if settings.format == "text" or plain:
        return notes.skip(read_lines(path, settings, notes), settings.skip_rows)
    return read_tables({path: None}, settings, notes)


def _read_folder(folder: Path, settings: DataSettings, notes: Notes) -> Iterator[Document]:
    """Text files; or tables, if there are more of those or `data.format` names their kind."""
    if settings.format == "fasttext":
        raise UserError(f"{folder} is a folder, and data.format=fasttext reads one file.")
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    names = [name for name in paths if not any(part.startswith(_HIDDEN) for part in name.parts)]
    files = [name for name in names if not _is_about_the_data(name)]
    known = [name for name in files if suffix_of(name) in _TEXT_SUFFIXES or table_format(name)]
    earlier = [name for name in known if suffix_of(name) not in _SINCE_RULES_3]
    if settings.rules < 3 and earlier and settings.format is None:  # as a model was trained
        names = [name for name in names if suffix_of(name) not in _SINCE_RULES_3]
        files = [name for name in files if suffix_of(name) not in _SINCE_RULES_3]
    usable = earlier if _is_a_table_with_papers(folder, known, earlier, settings) else files
    texts = [name for name in usable if suffix_of(name) in _TEXT_SUFFIXES]
    plain = [name for name in texts if suffix_of(name) == ".txt"]
    chats = settings.format is None and plain and all(_is_chat(folder / n, settings) for n in plain)
    if chats or settings.format == "whatsapp":
        settings = replace(settings, format="whatsapp")
        tables = sorted(plain or (name for name in files if suffix_of(name) == ".zip"))
    else:
        tables = _shards(folder, usable, settings.format)
    as_tables = settings.format in READERS or (settings.format is None and len(tables) > len(texts))
    if not as_tables and settings.rules == 1:
        texts = [name for name in names if suffix_of(name) in _TEXT_SUFFIXES]
    if not (chosen := tables if as_tables else texts):
        kinds = settings.format or ".txt, .docx, .pdf, .html, .md, .eml, transcript or table"
        raise UserError(f"{folder} holds no {kinds} files.")
    if len(chosen) < len(names):
        notes.dropped["other_files"] = len(names) - len(chosen)
    if others := sorted(set(files) - set(chosen)):
        notes.warn(
            f"{len(others):,} files in {folder} are skipped, such as {others[0]}, since they are "
            f"not of the same kind as {min(chosen)}. data.format chooses the kind."
        )
    if as_tables:
        if (
            settings.format in (*_TRANSCRIPTS, "whatsapp")
            or table_format(tables[0]) in _TRANSCRIPTS
        ):
            tables = _readable_talk(folder, tables, settings, notes)
        parts = _parts_by_name(tables)
        return read_tables({folder / name: parts.get(name) for name in tables}, settings, notes)
    return notes.skip(_read_texts(folder, texts, settings, notes), settings.skip_rows)


def _is_a_table_with_papers(
    folder: Path, known: list[Path], earlier: list[Path], settings: DataSettings
) -> bool:
    """Tables that have the text are the data, and not a questionnaire beside them."""
    tables = _shards(folder, earlier, None)
    n_texts = sum(suffix_of(name) in _TEXT_SUFFIXES for name in earlier)
    if settings.format is None and known != earlier and len(tables) > n_texts:
        with suppress(UserError):
            return any(read_tables({folder / tables[0]: None}, settings, Notes()))
    return False


def _readable_talk(
    folder: Path, names: list[Path], settings: DataSettings, notes: Notes
) -> list[Path]:
    def first_row(path: Path) -> object:  # which takes the whole file to be parsed
        options = Dialect(format=settings.format)
        rows = read_rows(path, ["text"], encoding=settings.encoding, dialect=options, notes=Notes())
        return next(rows, None)

    return [name for name, _ in _readable(folder, names, first_row, notes)]


def _is_chat(path: Path, settings: DataSettings) -> bool:
    return settings.rules > 2 and suffix_of(path) == ".txt" and is_chat(path, settings.encoding)


def _is_about_the_data(name: Path) -> bool:
    at_top = len(name.parts) == 1 or name.name.startswith("_") or name.suffix == ".json"
    return at_top and _ABOUT_THE_DATA.fullmatch(name.name) is not None


def _shards(folder: Path, files: list[Path], chosen: str | None) -> list[Path]:
    """The tables of that kind, or of the one with most bytes. part-2 comes before part-10."""
    sizes: Counter[str | None] = Counter()
    for name in filter(table_format, files):
        sizes[table_format(name)] += (folder / name).stat().st_size
    if sizes:
        kind = chosen or max(sorted(sizes, key=str), key=sizes.__getitem__)
        kinds = _TRANSCRIPTS if kind in _TRANSCRIPTS and not chosen else (kind,)
        shards = [name for name in files if table_format(name) in kinds]
    else:  # as with data.format=tsv for files named .txt
        shards = files if chosen in READERS else []
    return sorted(shards, key=lambda name: re.sub(r"\d+", lambda m: m[0].zfill(20), str(name)))


def _parts_by_name(shards: list[Path]) -> dict[Path, str]:
    """`train-0.parquet` beside `test-0.parquet`, or the same as folders, gives the split."""
    words = {name: re.findall(r"[a-z]+", str(name).lower()) for name in shards}
    parts = {name: next((w for w in words[name] if w in PART_NAMES), "") for name in shards}
    given = all(parts.values()) and len({PART_NAMES[part] for part in parts.values()}) > 1
    return parts if given else {}


def _read_texts(
    folder: Path, names: list[Path], settings: DataSettings, notes: Notes
) -> Iterator[Document]:
    """Files at `[split/][class/]name.txt`. The id is that path."""
    by_split = {name.parts[0].lower() for name in names if len(name.parts) > 1} <= set(PART_NAMES)
    verbatim = _PLAIN_SUFFIXES if settings.rules > 2 else (*_PLAIN_SUFFIXES, *_MARKED_UP)

    def text_of(path: Path) -> str | None:  # a .txt is read below, where its fault stops the run
        suffix = suffix_of(path)
        return None if suffix in verbatim else DOCUMENT_READERS[suffix](path, settings.encoding)

    for name, text in _readable(folder, sorted(names, key=lambda n: n.parts), text_of, notes):
        folders = list(name.parts[:-1])
        split = folders.pop(0) if by_split and folders else None
        labelled = folders and folders[0].lower() not in _UNLABELLED_FOLDERS
        text = _plain_text(folder / name, settings.encoding) if text is None else text
        yield Document(name.as_posix(), text, (folders[0],) if labelled else None, split)


def _readable(
    folder: Path, names: list[Path], read: Callable[[Path], T], notes: Notes
) -> Iterator[tuple[Path, T]]:
    """What `read` gives for each file. Those that it refuses are named and counted."""
    unreadable: dict[str, list[str]] = defaultdict(list)  # by cause
    for name in names:
        try:
            content = read(folder / name)
        except UserError as error:
            unreadable[str(error).replace(str(folder / name), "the file")].append(name.as_posix())
            notes.dropped["unreadable_files"] += 1
        else:
            yield name, content
    remarks = [f"skipped {_listed(own)}: {cause}" for cause, own in unreadable.items()]
    if sum(map(len, unreadable.values())) == len(names):
        raise UserError(" ".join([f"No file in {folder} can be read;", *remarks]))
    for remark in remarks:
        notes.warn(remark)


def _plain_text(path: Path, encoding: str) -> str:
    if checked_size(path) > MAX_TEXT_BYTES:
        raise UserError(
            f"{path} is over {MAX_TEXT_BYTES // MEGABYTE} MB, the limit for one document. For a "
            "document a line, give the file's own path."
        )
    with open_text(path, encoding) as file:
        return file.read()


def _listed(names: list[str]) -> str:
    more = len(names) - _FILES_NAMED
    return ", ".join(names[:_FILES_NAMED]) + f" and {more:,} more" * (more > 0)
