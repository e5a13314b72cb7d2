"""The published data sets, from their archives or the folders that these unpack to."""

import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from convpgds.errors import UserError
from convpgds.io.tables import open_text
from convpgds.io.tables.limits import check_expansion
from convpgds.text.document import TEST, TRAIN, Document
from convpgds.text.settings import DataSettings


def read_imdb(path: Path, settings: DataSettings) -> Iterator[Document]:
    """`{train,test}/{neg,pos}/<id>_<rating>.txt`, and `train/unsup` if asked for."""
    labels = "neg|pos|unsup" if settings.extra_unlabelled else "neg|pos"
    files = _files(path, rf"(?:train|test)/(?:{labels})/\d+_\d+\.txt", "IMDB reviews")
    for name in sorted(files, key=lambda name: (name.startswith(TEST), name)):
        split, label, _ = name.split("/")
        text = files[name].decode("utf-8", "replace")
        yield Document(name[: -len(".txt")], text, None if label == "unsup" else (label,), split)


def read_reuters(path: Path, settings: DataSettings) -> Iterator[Document]:
    """`cats.txt` has lines of `<path> <label>...`, with a Latin-1 article at each path."""
    files = _files(path, r"cats\.txt|(?:training|test)/\d+", "Reuters articles")
    for line in _file(path, files, "cats.txt").decode("latin-1").splitlines():
        if line.strip():
            name, *labels = line.split()
            text = _file(path, files, name).decode("latin-1")
            yield Document(name, text, tuple(labels), name.split("/")[0])


def read_elec(path: Path, settings: DataSettings) -> Iterator[Document]:
    """A review a line in `.txt`, and its label on the same line of `.cat`."""
    files = _files(path, r"elec-(?:25k-train|test)\.(?:txt|cat)", "ELEC reviews")
    for split, stem in ((TRAIN, "elec-25k-train"), (TEST, "elec-test")):
        texts = _file(path, files, f"{stem}.txt").splitlines()
        labels = _file(path, files, f"{stem}.cat").decode("latin-1").split()
        if len(texts) != len(labels):
            raise UserError(f"{path}: {stem} has {len(texts)} reviews but {len(labels)} labels.")
        for number, (text, label) in enumerate(zip(texts, labels, strict=True), 1):
            yield Document(f"{split}/{number}", text.decode("utf-8", "replace"), (label,), split)


def read_ratings(path: Path, settings: DataSettings) -> Iterator[Document]:
    """IMDB-10 and Yelp 2014: user, product, rating and text, with two tabs between them."""
    stem = {"imdb10": "imdb", "yelp14": "yelp-2014"}[settings.name]
    for split in (TRAIN, "dev", TEST):
        name = f"{stem}-{split}.txt.ss"
        if (found := min(path.rglob(name), default=None)) is None:
            raise UserError(f"{path} has no {name}. Unpack the archive, and give its folder.")
        with open_text(found, settings.encoding) as file:
            for number, line in enumerate(file, 1):
                if not line.strip():
                    continue
                if len(cells := line.split("\t\t", 3)) < 4:
                    raise UserError(f"{found}, row {number}: expected user, product, rating, text.")
                text = re.sub(" *<sssss> *", "\n", cells[3].strip())
                text = text.replace("-lrb-", "(").replace("-rrb-", ")")
                yield Document(f"{split}/{number}", text, (cells[2].strip(),), split)


def _files(path: Path, pattern: str, content: str) -> dict[str, bytes]:
    """Files of a folder, zip or tar whose names end in `pattern`, keyed by that ending."""
    ending = re.compile(rf"(?:^|/)({pattern})$").search
    try:
        if path.is_dir():
            found = {m[1]: p.read_bytes() for p in path.rglob("*") if (m := ending(p.as_posix()))}
        elif path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as zipped:
                check_expansion(path, sum(member.file_size for member in zipped.infolist()))
                found = {m[1]: zipped.read(n) for n in zipped.namelist() if (m := ending(n))}
        else:
            with tarfile.open(path) as tar:
                found = {}
                for member in tar:
                    check_expansion(path, member.offset_data + member.size)
                    m = ending(member.name) if member.isfile() else None
                    if m and (file := tar.extractfile(member)):
                        found[m[1]] = file.read()
    except (OSError, EOFError, zlib.error, tarfile.TarError, zipfile.BadZipFile) as error:
        raise UserError(f"{path} is unreadable, damaged or not an archive of {content}.") from error
    if not found:
        raise UserError(f"{path} holds no {content} in their published layout.")
    return found


def _file(path: Path, files: dict[str, bytes], name: str) -> bytes:
    if name not in files:
        raise UserError(f"{path} is incomplete: it has no {name}.")
    return files[name]
