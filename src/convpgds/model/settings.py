"""The model's size and priors."""

from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from pydantic import Field

from convpgds.errors import UserError
from convpgds.io.validation import Checked, Count, Positive, Share, Text, Weight, Whole

Link = Literal["poisson", "bernoulli"]
LINKS = get_args(Link)
MAX_FILTERS = 4096
MAX_WIDTH = 9
MAX_FILTER_ENTRIES = 500_000_000  # 2 GB for D, and as much again for its running mean

Filters = Annotated[Count, Field(le=MAX_FILTERS)]
Themes = Annotated[Whole, Field(le=MAX_FILTERS)]


@dataclass(frozen=True)
class ModelSettings(Checked):
    """The size of the model, and its priors. `docs/model.md` has the symbols."""

    PREFIX = "model."

    # chains of sentences: 2 is forward and backward, 1 forward only, 0 none
    directions: Annotated[Whole, Field(le=2)] = 2
    filters: Filters = 200  # K, the number of phrase topics, the background's included
    width: Annotated[Count, Field(le=MAX_WIDTH)] = 3  # F, the words that a filter spans
    concentration: Positive = 1.0  # tau0; more makes topics last longer, and phrases looser
    filter_prior: Positive = 0.01  # eta, the Dirichlet prior of each entry of a filter
    anchor: Weight = 0.0  # about 0.3 keeps related words together: better features, looser phrases
    factor_mass: Positive = 50.0  # gamma0
    hyperprior: Positive = 0.1  # eps0, the shape and rate of xi, beta and delta

    themes: Themes = 0  # subjects; auto chooses their number, and 0 is the paper's model
    subthemes: Themes = 0  # finer ones inside them, in all; auto chooses, and 0 gives one level
    background: Filters = 8  # with themes: at most this many filters for words that have no subject
    carry: Share = 0.3  # with themes: the share of a sentence's prior that the one before sets
    theme_prior: Positive = 0.1  # with themes: alpha; less gives each document fewer themes
    seeds: Text | None = None  # a YAML file that names themes, with a few words or phrases for each

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.subthemes and not 0 < self.themes <= self.subthemes:
            raise UserError(
                f"model.subthemes is {self.subthemes} and model.themes {self.themes}, but each "
                "subtheme needs a theme, and each theme a subtheme."
            )
        if self.filters <= self.leaves:
            raise UserError(
                f"model.filters is {self.filters}, but {self.leaves} {'sub' * bool(self.subthemes)}"
                f"themes and the background need at least {self.leaves + 1}."
            )
        if self.themes:
            object.__setattr__(self, "background", min(self.background, self.filters - self.leaves))

    @property
    def leaves(self) -> int:
        """M, the groups of filters that a document uses together: the subthemes, or else themes."""
        return self.subthemes or self.themes

    @property
    def layers(self) -> int:
        """Layers of w: one for each direction, or a single one without dynamics."""
        return max(self.directions, 1)

    def check_size(self, n_words: int) -> None:
        entries = n_words * self.width * self.filters
        if entries > MAX_FILTER_ENTRIES:
            raise UserError(
                f"{n_words:,} words x width {self.width} x {self.filters} filters is {entries:,} "
                f"entries, and the limit is {MAX_FILTER_ENTRIES:,}. Lower model.filters or "
                "data.vocabulary_size."
            )
