"""A run as it was decided, from the request and the corpus. Everything else only reads it."""

from dataclasses import dataclass, field
from typing import Literal

from convpgds.config.run import RunSettings
from convpgds.errors import UserError
from convpgds.io.validation import Names, Whole

Classifier = Literal["head", "probe", "themes"]

_MODELS = ("CPFA", "conv-PGDS", "bi-conv-PGDS")
_CLASSIFIERS = {
    None: "The topics are learned without labels.",
    "head": "The labels train a head on the encoder.",
    "probe": "The topics are learned without labels; a linear probe classifies.",
    "themes": "Each class has a theme, and a classifier that all the text helps to teach.",
}


@dataclass(frozen=True, kw_only=True)
class Plan(RunSettings):
    """The settings with nothing left to choose, and the decisions that are no settings.

    `extra` has the command's own keys, such as a report's title, for a run that resumes.
    """

    classifier: Classifier | None = None
    seed_words: dict[str, list[str]] = field(default_factory=dict)  # those that the text holds
    theme_names: Names = ()  # of the first themes: any tied classes, then seeded ones
    also_learned: Names = ()  # the held-out parts whose few labels are cross-validated and learned
    vector_size: Whole = 0  # of the documents' vectors; 0 is by words alone
    noise: bool = False  # the text shows no clear subjects, so its themes mean nothing
    reasons: Names = ()  # for what was chosen from the text, as sentences

    @property
    def has_head(self) -> bool:
        return self.classifier == "head"

    @property
    def fits_distinct_texts(self) -> bool:
        """Copies would shape the themes. A head learns from every row, as each has its label."""
        return bool(self.model.themes) and not self.has_head

    def date_order_of(self, column: object) -> str | None:
        """The `date_order` that `explore` was given, if it was for this column of dates."""
        is_own = column is not None and str(column) == str(self.data.time)
        return self.extra.get("date_order") if is_own else None

    def describe(self) -> str:
        model = self.model
        finer = f", {model.subthemes} subthemes" if model.subthemes else ""
        themes = f"{model.themes} themes{finer} and " if model.themes else ""
        what = f"{_MODELS[model.directions]} with {themes}{model.filters} filters"
        plan = f"The plan: {what}, by {self.inference.method}. {_CLASSIFIERS[self.classifier]}"
        if self.has_head and self.text_classifier:
            plan += (
                f" A linear model of the words{' and vectors' * bool(self.vector_size)} joins it."
            )
        return "\n".join([*self.reasons, plan])

    def __post_init__(self) -> None:
        super().__post_init__()
        method = self.inference.method
        if self.tolerance and not self.model.themes:
            raise UserError("tolerance watches themes; give model.themes=N too.")
        if self.seed_words and self.start == "random":
            raise UserError("Seeds say where themes start; leave out start=random.")
        if self.loss.halves and method != "hybrid":
            raise UserError("loss.halves trains the encoder; use inference=hybrid.")
        if self.trainer.strategy == "ddp" and (method == "gibbs" or self.inference.chains > 1):
            raise UserError("trainer=ddp is for one chain of inference=hybrid or inference=sgmcmc.")
