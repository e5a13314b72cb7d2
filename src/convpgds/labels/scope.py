"""Which documents are unlike every class."""

from dataclasses import dataclass
from typing import Any, Self

from torch import Tensor

from convpgds.errors import UserError
from convpgds.features.reading import Reading
from convpgds.labels.text_classifier import TextClassifier


@dataclass(frozen=True)
class Scope:
    """A document is outside if it is of a subject that no class covers, or far from them all."""

    rivals: TextClassifier  # with one logit, for the collection's subjects that no class covers
    centres: Tensor  # [classes, d] unit rows; by words alone d is 0
    least_cosine: float  # to the nearest centre

    def excludes(self, reading: Reading) -> Tensor:
        """bool [J] on the CPU."""
        outside = self.rivals.logits(reading)[:, 0].cpu() > 0
        if self.centres.numel():
            outside |= (reading.vectors @ self.centres.T).amax(1) < self.least_cosine
        return outside

    def state(self) -> dict[str, Any]:
        return vars(self) | {"rivals": self.rivals.state()}

    @classmethod
    def from_state(cls, state: dict[str, Any], n_classes: int, vector_size: int) -> Self:
        if state["centres"].shape != (n_classes, vector_size):
            raise UserError("The checkpoint is damaged: its classes' centres do not fit its model.")
        rivals = TextClassifier.from_state(state["rivals"], 1, vector_size)
        return cls(rivals, state["centres"], state["least_cosine"])
