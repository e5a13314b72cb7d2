"""A theme as users see it. Every output takes its themes from these records."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

LEVELS = "themes", "subthemes"


@dataclass(frozen=True)
class Theme:
    """A theme or a subtheme, as plain data for checkpoints. Each list is best first."""

    id: int
    name: str
    share: float  # of an average document, without the background
    words: list[dict[str, Any]]  # {word, weight}
    phrases: list[dict[str, Any]]  # {text, count}: as written, and the documents that hold it
    documents: list[str]  # ids
    topics: list[int]  # its filters, less those of a hidden subtheme
    flags: list[str] = field(default_factory=list)  # reasons to doubt it, as sentences
    hidden: bool = False
    named: bool = False  # by the user
    count: int | None = None  # documents that have it as their heaviest; None is unknown
    subthemes: list["Theme"] = field(default_factory=list)  # by id, the hidden ones too

    @classmethod
    def from_plain(cls, stored: Mapping[str, Any]) -> Self:
        """The inverse of `asdict`."""
        return cls(**{**stored, "subthemes": [*map(cls.from_plain, stored["subthemes"])]})

    def to_record(self) -> dict[str, Any]:
        """As `themes.json` has it."""
        own = asdict(replace(self, subthemes=[]))
        own["subthemes"] = [each.to_record() for each in shown(self.subthemes)]
        return {key: value for key, value in own.items() if key not in ("hidden", "named")}


def shown(themes: Iterable[Theme]) -> list[Theme]:
    return [theme for theme in themes if not theme.hidden]


def subthemes_of(themes: Iterable[Theme]) -> list[Theme]:
    """All their subthemes, by id. Those of a hidden theme are hidden."""
    found = (replace(s, hidden=s.hidden or t.hidden) for t in themes for s in t.subthemes)
    return sorted(found, key=lambda subtheme: subtheme.id)


def parents_of(themes: Iterable[Theme]) -> dict[int, int]:
    """The id of each subtheme's theme."""
    return {subtheme.id: theme.id for theme in themes for subtheme in theme.subthemes}


def scaled(theme: Theme, factor: float) -> Theme:
    """With its share, and those of its subthemes, times `factor`."""
    subthemes = [scaled(each, factor) for each in theme.subthemes]
    return replace(theme, share=theme.share * factor, subthemes=subthemes)


def total_count(themes: Sequence[Theme]) -> int | None:
    counts = [theme.count for theme in themes if theme.count is not None]
    return sum(counts) if len(counts) == len(themes) else None
