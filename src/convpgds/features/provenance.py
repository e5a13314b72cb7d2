"""Where a model's vectors came from, so that it never predicts with others or with none."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.linalg import norm

from convpgds.errors import UserError, printable
from convpgds.features.encoders import DEFAULTS, Encoder, Pretrained
from convpgds.features.model_files import cached_model, cause, is_hub_name
from convpgds.features.student import Student
from convpgds.features.vectoriser import EVERY_TEXT, PROBES, Choice, Vectoriser, open_encoder

_SAME = 0.15  # a probe's distance, or a cosine of 0.989, which allows for 8 bits against 32
_ENCODERS = ("hub", "folder", "object")


@dataclass(frozen=True, eq=False)
class Provenance:
    """`source` is `hub`, `folder`, `object`, `column`, or `none` for words alone.

    `name` is then the model's, the folder's, the object's class's or the column's, or says why
    there is no encoder.
    """

    source: str
    name: str = ""
    revision: str = ""
    size: int = 0
    probe: np.ndarray | None = None
    student: Student | None = None
    cutoff: int = EVERY_TEXT
    in_pieces: bool = False  # a document has a vector for each piece, and not just one

    @classmethod
    def of(cls, vectoriser: Vectoriser) -> "Provenance":
        encoder = vectoriser.encoder
        origin = "object", type(encoder).__name__, ""
        if isinstance(encoder, Pretrained):
            origin = (
                "hub" if is_hub_name(encoder.name) else "folder",
                encoder.name,
                encoder.revision,
            )
        return cls(
            *origin, vectoriser.size, vectoriser.probe, vectoriser.student, vectoriser.cutoff
        )

    def __str__(self) -> str:
        name = printable(self.name)
        return {
            "none": f"words alone ({name})" if name else "words alone",
            "column": f"the vectors in the column {name}",
            "object": f"an object of the class {name}",
        }.get(self.source, f"{name} at revision {self.revision[:8]}")

    def reopen(self, given: Choice | None = None, device: str = "cpu") -> Vectoriser:
        """The one that a model learned with. `given` is the object, or the encoder's new place."""
        if self.probe is None:
            raise UserError(f"This model learned from {self}, so it takes no sentence encoder.")
        is_named = isinstance(given, str) and given.removeprefix("hf:") == self.name
        if given is None or given == "auto" or (is_named and self.source == "hub"):
            encoder = self._own_encoder(device, may_fetch=is_named)
        else:
            encoder = open_encoder(given, device)
        vectoriser = Vectoriser(encoder, self.student, self.cutoff)
        self.check_same(Provenance.of(vectoriser))
        return vectoriser

    def check_same(self, other: "Provenance") -> None:
        """Refuse vectors that are not those of this model."""
        if self.probe is None or other.probe is None or self.size != other.size:
            same = self.size == other.size and self.source == other.source
        else:
            same = bool((norm(self.probe - other.probe, axis=1) <= _SAME).all())
        if not same:
            raise UserError(
                f"This model learned with {self}, and {other} gives other vectors. Give it the "
                "same sentence encoder, or train again."
            )

    def _own_encoder(self, device: str, may_fetch: bool) -> Encoder:
        """A stranger may have written the checkpoint, so it cannot choose what is downloaded."""
        remedy = "Give it as sentence_encoder=."
        if self.source == "hub":
            if may_fetch or cached_model(self.name, self.revision):
                return Pretrained.from_hub(self.name, self.revision, device)
            if self.name in DEFAULTS:  # its current files: anyone's pull request is a revision too
                return Pretrained.from_hub(self.name, device=device)
            remedy = f"To download it, add sentence_encoder={self.name}"
        elif self.source == "folder" and Path(self.name).is_dir():
            model = Pretrained.from_folder(Path(self.name), device)
            if model.revision == self.revision:
                return model
            remedy = "That folder has changed. Give a copy of the old one as sentence_encoder=."
        raise UserError(f"This model learned with {self}, which is not at hand. {remedy}")

    def state(self) -> dict[str, Any]:
        """Tensors and plain data, for a checkpoint."""
        probe = None if self.probe is None else torch.from_numpy(self.probe)
        return {**vars(self), "probe": probe, "student": self.student and self.student.state()}

    @classmethod
    def from_state(cls, state: Any) -> "Provenance":
        try:
            probe = None if state["probe"] is None else state["probe"].numpy()
            student = state["student"] and Student.from_state(state["student"], state["size"])
            provenance = cls(**{**state, "probe": probe, "student": student or None})
            if not provenance._is_sound():
                raise ValueError("its parts do not fit together")
        except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
            fault = printable(cause(error))
            raise UserError(
                f"The checkpoint's record of its encoder is damaged: {fault}."
            ) from error
        return provenance

    def _is_sound(self) -> bool:
        types = [
            type(part) for part in (self.source, self.name, self.revision, self.size, self.cutoff)
        ]
        if types != [str, str, str, int, int] or not 0 <= self.cutoff <= EVERY_TEXT:
            return False
        if type(self.in_pieces) is not bool:
            return False
        if self.probe is None:
            return self.source == "none" or (self.source == "column" and self.size > 1)
        return (
            self.source in _ENCODERS
            and self.probe.shape == (len(PROBES), self.size)
            and bool(np.isfinite(self.probe).all())
            and (self.student is not None or self.cutoff == EVERY_TEXT)
            and (self.source != "hub" or is_hub_name(self.name))
            and (self.source == "object" or bool(re.fullmatch("[0-9a-f]{40}", self.revision)))
        )
