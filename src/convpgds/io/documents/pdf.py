"""PDF files, without what their pages repeat at the top and the bottom."""

import ctypes
import re
from collections import Counter
from contextlib import closing
from itertools import takewhile
from pathlib import Path
from typing import Any

from convpgds.errors import UserError
from convpgds.io.tables.confined import confined
from convpgds.io.tables.files import checked_size, open_bytes
from convpgds.io.tables.limits import MAX_PAGES, MAX_PDF_BYTES, check_whole

EDGE_LINES = 4  # at each end of a page, among which a header or a footer is looked for

_HYPHEN = re.compile("[\x02\ufffe]")  # PDFium's mark for one at a line break


def pdf_text(path: Path) -> str:
    check_whole(path, checked_size(path, None), MAX_PDF_BYTES)
    pages = confined(_pages, path)
    if not any(map(str.strip, pages)):
        raise UserError(f"{path} has no text. If it is a scan, run text recognition (OCR) on it.")
    return _without_running_lines(pages) or "\n".join(pages)


def _pages(path: Path) -> list[str]:
    """PDFium runs a file's scripts only once its forms are set up, and we never set them up."""
    import pypdfium2

    with open_bytes(path) as file:
        content = file.read()
    try:
        with closing(pypdfium2.PdfDocument(content)) as document:
            if len(document) > MAX_PAGES:
                raise UserError(f"{path} has more than {MAX_PAGES:,} pages, which is the limit.")
            pages, size = [], 0
            for page in document:
                with closing(page):
                    pages.append(_page_text(page))
                check_whole(path, size := size + len(pages[-1]))
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise UserError(f"{path} is locked. Save a copy without the password.") from error
        raise UserError(f"{path} is damaged or not a PDF file.") from error
    return pages


def _page_text(page: Any) -> str:
    """A tagged PDF, as Word saves one, marks its headers and footers as artifacts."""
    from pypdfium2.raw import FPDF_PAGEOBJ_TEXT

    pieces = list(page.get_objects([FPDF_PAGEOBJ_TEXT], max_depth=1))
    artifacts = list(filter(_is_artifact, pieces))
    for piece in artifacts if len(artifacts) < len(pieces) else ():
        page.remove_obj(piece)
        piece.close()
    return _HYPHEN.sub("", page.get_textpage().get_text_bounded())


def _is_artifact(piece: Any) -> bool:
    from pypdfium2 import raw

    for number in range(raw.FPDFPageObj_CountMarks(piece)):
        name, mark = (ctypes.c_ushort * 9)(), raw.FPDFPageObj_GetMark(piece, number)
        raw.FPDFPageObjMark_GetName(mark, name, ctypes.sizeof(name), ctypes.c_ulong())
        if bytes(name).decode("utf-16-le", "replace") == "Artifact\0":
            return True
    return False


def _without_running_lines(texts: list[str]) -> str:
    """A line runs if, its numbers aside, it is at an edge of three pages, or of two in a few."""
    pages = [[line for line in text.splitlines() if line.strip()] for text in texts]
    edges = (lines[:EDGE_LINES] + lines[-EDGE_LINES:] for lines in pages)
    counts = Counter(wording for lines in edges for wording in set(map(_wording, lines)))
    least = 2 if len(pages) <= 4 else 3

    def n_running(lines: list[str]) -> int:
        return len(list(takewhile(lambda x: counts[_wording(x)] >= least, lines[:EDGE_LINES])))

    bodies = (lines[n_running(lines) : len(lines) - n_running(lines[::-1])] for lines in pages)
    return "\n".join(line for lines in bodies for line in lines)


def _wording(line: str) -> str:
    return re.sub(r"\d+", "0", "".join(line.split()))
