"""Which documents are unlike every class."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from convpgds.errors import UserError
from convpgds.features.centres import cosines_to_centres
from convpgds.features.encoders import unit
from convpgds.features.reading import Reading
from convpgds.labels.text_classifier import TextClassifier

REMOTEST = 0.01  # of the training text: a text further from every class than these is off-topic


@dataclass(frozen=True)
class Scope:
    """A document is outside if it is far from every class, or of a subject that none covers."""

    centres: Tensor  # [classes, d] unit rows; by words alone d is 0
    least_cosine: float  # to the nearest centre
    rivals: TextClassifier | None = None  # with one logit, for such subjects in the training text

    @classmethod
    def around(
        cls, vectors: np.ndarray, marks: np.ndarray, rivals: TextClassifier | None = None
    ) -> Self:
        """From documents' `vectors` [J, d or 0] and their memberships of the classes [J, C]."""
        centres, least = (marks.T @ vectors).astype(np.float32), 0.0
        if (told := vectors.any(1)).any():
            nearest = cosines_to_centres(vectors[told], marks[told], np.ones(told.sum())).max(1)
            centres, least = unit(centres), float(np.quantile(nearest, REMOTEST))
        return cls(torch.from_numpy(centres), least, rivals)

    def excludes(self, reading: Reading) -> Tensor:
        """bool [J] on the CPU."""
        outside = torch.zeros(reading.batch.n_documents, dtype=torch.bool)
        if self.centres.numel():
            far = (reading.vectors @ self.centres.T).amax(1) < self.least_cosine
            outside |= far & reading.vectors.any(1)
        if self.rivals is not None:
            outside |= self.rivals.logits(reading)[:, 0].cpu() > 0
        return outside

    def state(self) -> dict[str, Any]:
        return vars(self) | {"rivals": self.rivals and self.rivals.state()}

    @classmethod
    def from_state(cls, state: dict[str, Any], n_classes: int, vector_size: int) -> Self:
        if state["centres"].shape != (n_classes, vector_size):
            raise UserError("The checkpoint is damaged: its classes' centres do not fit its model.")
        rivals = state["rivals"] and TextClassifier.from_state(state["rivals"], 1, vector_size)
        return cls(state["centres"], state["least_cosine"], rivals)
