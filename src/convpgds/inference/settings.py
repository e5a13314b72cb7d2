"""How the posterior is approached."""

from dataclasses import dataclass

from convpgds.errors import UserError, check_choice, check_count, check_positive
from convpgds.model.settings import LINKS


@dataclass(frozen=True)
class InferenceSettings:
    """The method, and its steps. The defaults are the hybrid's."""

    method: str = "hybrid"  # or sgmcmc, or gibbs
    link: str = "poisson"  # or bernoulli, the paper's X = (M > 0)
    draw_scales: bool = False  # draw each sentence's delta; otherwise it is 1
    sweeps: int = 3  # collapsed local sweeps in each step

    token_weight: float = 25.0  # how many times each token counts in the encoder's bound
    prior_gradient: bool = False  # differentiate that bound through the prior's shape

    simplex_step: str = "tlasgr"  # the step of D and Pi; or cir, a draw with no clipping bias
    temperature: float = 0.0  # of TLASGR's noise: 1 is the paper's sampler, and 0 follows the mean
    step_size: float = 0.2  # e_1; step i takes e_1 ((20 + i) / 21)^-0.7

    burn_in: int = 0  # steps left out of the running mean, which is what gets evaluated and used
    thinning: int = 4  # the running mean takes every so many steps
    forgetting: float = 3.0  # draw n weighs about n^forgetting, so 0 is the plain mean
    chains: int = 1  # more run one after another, for R-hat and effective sample sizes

    mean_filters: bool = False  # Gibbs sets D to its conditional mean: less noise, but not exact
    # With themes: the chance that a sweep redraws a sentence's background words. Less is faster
    # and still exact, but the background's phrases settle later.
    background_rate: float = 1.0

    def __post_init__(self) -> None:
        check_choice("inference.method", self.method, ("hybrid", "sgmcmc", "gibbs"))
        check_choice("inference.link", self.link, LINKS)
        check_choice("inference.simplex_step", self.simplex_step, ("tlasgr", "cir"))
        for name in ("draw_scales", "prior_gradient", "mean_filters"):
            check_choice(f"inference.{name}", getattr(self, name), (True, False))
        for name, least in (("sweeps", 0), ("burn_in", 0), ("thinning", 1), ("chains", 1)):
            check_count(f"inference.{name}", getattr(self, name), least)
        for name in ("token_weight", "step_size", "background_rate"):
            check_positive(f"inference.{name}", getattr(self, name))
        for name in ("temperature", "forgetting"):
            check_positive(f"inference.{name}", getattr(self, name), or_zero=True)
        if self.background_rate > 1:
            raise UserError(f"inference.background_rate is {self.background_rate}; the most is 1.")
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
