"""A theme as users see it. Every output takes its themes from these records."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Theme:
    """Plain data, for checkpoints. Each list is best first."""

    id: int
    name: str
    share: float  # of an average document, without the background
    words: list[dict[str, Any]]  # {word, weight}
    phrases: list[dict[str, Any]]  # {text, count}: as written, and the documents that hold it
    documents: list[str]  # ids
    topics: list[int]  # its filters
    flags: list[str] = field(default_factory=list)  # reasons to doubt it, as sentences
    hidden: bool = False
    named: bool = False  # by the user

    def to_record(self) -> dict[str, Any]:
        """As `themes.json` has it."""
        return {k: v for k, v in asdict(self).items() if k not in ("hidden", "named")}
