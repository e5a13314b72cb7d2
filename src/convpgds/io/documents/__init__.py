"""The text of a file that is one document: Word, PDF, HTML, Markdown or e-mail."""

from collections.abc import Callable
from pathlib import Path

from convpgds.io.documents.mail import mail_text
from convpgds.io.documents.pdf import pdf_text
from convpgds.io.documents.web import markdown_text, page_text
from convpgds.io.documents.word import word_text

__all__ = ["DOCUMENT_READERS"]

DOCUMENT_READERS: dict[str, Callable[[Path, str], str]] = {
    ".docx": lambda path, _: word_text(path),
    ".pdf": lambda path, _: pdf_text(path),
    ".html": page_text,
    ".htm": page_text,
    ".md": markdown_text,
    ".eml": mail_text,
}
"""By suffix. Each takes a path, and the encoding of a file that names none."""
