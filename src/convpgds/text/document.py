"""One row of input."""

from collections.abc import Mapping
from dataclasses import dataclass, field

Labels = tuple[str, ...] | None
"""None is unlabelled, and an empty tuple is known to have no label."""

TRAIN, VALIDATION, TEST = PARTS = ("train", "validation", "test")

PART_NAMES = {
    **dict.fromkeys(
        ["train", "training", "unlabelled", "unlabeled", "unsup", "unsupervised"], TRAIN
    ),
    **dict.fromkeys(["validation", "valid", "val", "dev"], VALIDATION),
    **dict.fromkeys(["test", "testing"], TEST),
}
"""What a split column may say, in any case, and the part that each name stands for."""


@dataclass(frozen=True, slots=True)
class Document:
    id: str
    text: str
    labels: Labels = None
    split: str | None = None  # a key of PART_NAMES; None leaves the choice to us
    columns: Mapping[str, str | None] = field(default_factory=dict, hash=False)  # carried along
    vector: bytes = b""  # of `data.vectors`, as `vector_column.STORED` numbers
