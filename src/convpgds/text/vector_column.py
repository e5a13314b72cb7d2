"""`data.vectors`: a column of ready vectors, as lists or as any program prints them."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from convpgds.errors import UserError, printable

STORED = np.dtype("<f2")

_SCALAR = re.compile(r"(?:np|numpy)\.float\d+\(([^()]*)\)")  # how a list of NumPy's numbers prints
_CALL = re.compile(r"(?:array|tensor|c)\((.*?)(?:,\s*(?:dtype|shape|device)=.*)?\)", re.DOTALL)
_BRACKETS = ("[]", "{}", "()")


@dataclass
class VectorReader:
    """Holds every row of a collection to the size of its first."""

    column: str | int
    size: int = 0

    def read(self, cell: object, where: str) -> bytes:
        """A unit vector of `STORED` numbers."""
        try:
            vector = parse_vector(cell)
            if len(vector) != (size := self.size or len(vector)):
                raise ValueError(f"has {len(vector)} numbers, and earlier rows have {size}")
        except ValueError as fault:
            raise UserError(f"{where}: data.vectors={printable(self.column)} {fault}.") from None
        self.size = size
        return vector.astype(STORED).tobytes()


def parse_vector(cell: object) -> np.ndarray:
    """float32 [size] of length 1, or of zeros. A ValueError ends the sentence "The cell ..."."""
    numbers = _split(cell) if isinstance(cell, str) else cell
    if isinstance(numbers, np.ndarray | tuple):
        numbers = np.array(numbers, object).tolist()
    if numbers is None or numbers == []:
        raise ValueError("has no vector")
    vector = np.empty(0)
    if isinstance(numbers, list) and not isinstance(numbers[0], bool):
        with suppress(OverflowError, TypeError, ValueError):
            vector = np.array(numbers, float)
    if vector.ndim != 1 or len(vector) < 2:
        raise ValueError(f"has {_shown(cell)}, which is no list of numbers")
    if not np.isfinite(vector).all():
        raise ValueError("has a number that is missing or infinite")
    if largest := np.abs(vector).max():
        vector /= largest  # so that the squares neither overflow nor vanish
        vector /= np.linalg.norm(vector)
    return vector.astype(np.float32)


def _split(text: str) -> list[str]:
    text = _SCALAR.sub(r"\1", text.strip())
    if "..." in text or "…" in text:
        raise ValueError(
            "was shortened with '...' in printing. Save vectors as lists or in Parquet"
        )
    if call := _CALL.fullmatch(text):
        text = call[1]
    while text and text[0] + text[-1] in _BRACKETS:
        text = text[1:-1].strip()
    if text.startswith(("[", "{", "(")) and not text.endswith(("]", "}", ")")):
        raise ValueError("is cut off before its closing bracket, as a spreadsheet cuts a long cell")
    if ";" in text:  # where the comma is the decimal mark
        return text.replace(",", ".").split(";")
    return text.split(",") if "," in text else text.split()


def _shown(cell: object) -> str:
    text = str(cell)
    return f"'{printable(text[:40])}{'...' * (len(text) > 40)}'"
