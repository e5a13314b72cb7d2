"""One row of input."""

from collections.abc import Mapping
from dataclasses import dataclass, field

TRAIN, VALIDATION, TEST = PARTS = ("train", "validation", "test")

PART_NAMES = {
    **dict.fromkeys(["train", "training", "unlabelled", "unlabeled", "unsup"], TRAIN),
    **dict.fromkeys(["validation", "valid", "val", "dev"], VALIDATION),
    **dict.fromkeys(["test", "testing"], TEST),
}
"""What a split column may say, in any case, and the part that each name stands for."""


@dataclass(frozen=True, slots=True)
class Document:
    id: str
    text: str
    labels: tuple[str, ...] | None = None  # None: unlabelled; (): known to have no label
    split: str | None = None  # a key of PART_NAMES; None leaves the choice to us
    columns: Mapping[str, str | None] = field(default_factory=dict, hash=False)  # carried along
