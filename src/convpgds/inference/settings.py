"""How the posterior is approached."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from convpgds.errors import UserError
from convpgds.io.validation import Checked, Count, Positive, Weight, Whole
from convpgds.model.settings import Link


@dataclass(frozen=True)
class InferenceSettings(Checked):
    """The method, and its steps. The defaults are the hybrid's."""

    PREFIX = "inference."

    method: Literal["hybrid", "sgmcmc", "gibbs"] = "hybrid"  # hybrid, sgmcmc or gibbs
    link: Link = "poisson"  # or bernoulli, the paper's X = (M > 0)
    draw_scales: bool = False  # draw each sentence's delta; otherwise it is 1
    sweeps: Whole = 3  # collapsed local sweeps in each step

    token_weight: Positive = 25.0  # how many times each token counts in the encoder's bound
    prior_gradient: bool = False  # differentiate that bound through the prior's shape

    # the step of D and Pi: tlasgr, or cir, a draw with no clipping bias
    simplex_step: Literal["tlasgr", "cir"] = "tlasgr"
    temperature: Weight = 0.0  # of TLASGR's noise: 1 is the paper's sampler, and 0 follows the mean
    step_size: Positive = 0.2  # e_1; step i takes e_1 ((20 + i) / 21)^-0.7

    burn_in: Whole = 0  # steps left out of the running mean, which is what gets evaluated and used
    thinning: Count = 4  # the running mean takes every so many steps
    forgetting: Weight = 3.0  # draw n weighs about n^forgetting, so 0 is the plain mean
    chains: Count = 1  # more run one after another, for R-hat and effective sample sizes

    mean_filters: bool = False  # Gibbs sets D to its conditional mean: less noise, but not exact
    # With themes: the chance that a sweep redraws a sentence's background words. Less is faster
    # and still exact, but the background's phrases settle later.
    background_rate: Annotated[Positive, Field(le=1)] = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        moves_without_sweeps = self.method == "gibbs" and self.link == "bernoulli"
        if not self.sweeps and self.method != "hybrid" and not moves_without_sweeps:
            raise UserError(f"inference.sweeps must be at least 1 for this {self.method} sampler.")
        if self.draw_scales and self.method == "hybrid":
            raise UserError("The hybrid holds delta at 1; inference.draw_scales is for samplers.")

    def step_size_at(self, step: int) -> float:
        """e_i of equation 27, for steps counted from 0."""
        return self.step_size * ((21 + step) / 21) ** -0.7

    def mean_weight_at(self, step: int) -> float:
        """The share of the running mean that the state after `step` takes.

        The mean tracks the state during burn-in. After it, draw n has weight about n^forgetting.
        """
        draws, skipped = divmod(step - self.burn_in, self.thinning)
        return 0.0 if skipped else (self.forgetting + 1) / (max(draws, 0) + self.forgetting + 1)
