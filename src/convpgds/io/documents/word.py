"""Word documents."""

import zlib
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from convpgds.errors import UserError
from convpgds.io.tables.files import open_bytes
from convpgds.io.tables.limits import MAX_MARKUP_BYTES, check_expansion, check_whole

# A text box is stored twice, and text that was moved is also kept where it stood.
_SHOWN = "[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::*[local-name()='Fallback'])]"


def word_text(path: Path) -> str:
    """The body with its tables and text boxes, as if every tracked change were accepted."""
    import docx

    with open_bytes(path) as file:
        try:
            sizes = {part.filename: part.file_size for part in ZipFile(file).infolist()}
            check_expansion(path, sum(sizes.values()))
            markup = sum(n for name, n in sizes.items() if name.endswith((".xml", ".rels")))
            check_whole(path, markup, MAX_MARKUP_BYTES)
            body = docx.Document(file).element.body
            parts = body.xpath(f".//*[self::w:p or self::w:r]{_SHOWN}")  # a union is quadratic
        except UserError:
            raise
        except (
            AttributeError,
            BadZipFile,
            LookupError,
            RuntimeError,
            SyntaxError,
            ValueError,
            zlib.error,
        ) as error:
            raise UserError(f"{path} is damaged, locked or not a Word document.") from error
    return "".join("\n\n" if part.tag.endswith("}p") else part.text for part in parts).strip()
