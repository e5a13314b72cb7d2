"""The model's size and priors."""

from dataclasses import dataclass

from convpgds.errors import UserError, check_count, check_positive

MAX_FILTERS = 4096
MAX_WIDTH = 9
MAX_FILTER_ENTRIES = 500_000_000  # 2 GB for D, and as much again for its running mean


@dataclass(frozen=True)
class ModelSettings:
    """`configs/model/bi_conv_pgds.yaml` explains each field."""

    directions: int = 2
    filters: int = 200
    width: int = 3
    concentration: float = 1.0
    filter_prior: float = 0.01
    anchor: float = 0.0
    factor_mass: float = 50.0
    hyperprior: float = 0.1

    def __post_init__(self) -> None:
        check_count("model.directions", self.directions, 0, 2)
        check_count("model.filters", self.filters, 1, MAX_FILTERS)
        check_count("model.width", self.width, 1, MAX_WIDTH)
        for name in ("concentration", "filter_prior", "factor_mass", "hyperprior"):
            check_positive(f"model.{name}", getattr(self, name))
        check_positive("model.anchor", self.anchor, or_zero=True)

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
