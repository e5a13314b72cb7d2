"""How the posterior is approached."""

from dataclasses import dataclass

from convpgds.errors import UserError, check_choice, check_count, check_positive
from convpgds.model.likelihood import LINKS


@dataclass(frozen=True)
class InferenceSettings:
    """`configs/inference/hybrid.yaml` explains each field."""

    method: str = "hybrid"
    link: str = "poisson"
    draw_scales: bool = False
    sweeps: int = 3
    token_weight: float = 25.0
    prior_gradient: bool = False
    simplex_step: str = "tlasgr"
    temperature: float = 0.0
    step_size: float = 0.2
    burn_in: int = 0
    thinning: int = 4
    forgetting: float = 3.0
    chains: int = 1

    def __post_init__(self) -> None:
        check_choice("inference.method", self.method, ("hybrid", "sgmcmc", "gibbs"))
        check_choice("inference.link", self.link, LINKS)
        check_choice("inference.simplex_step", self.simplex_step, ("tlasgr", "cir"))
        for name in ("draw_scales", "prior_gradient"):
            check_choice(f"inference.{name}", getattr(self, name), (True, False))
        for name, least in (("sweeps", 0), ("burn_in", 0), ("thinning", 1), ("chains", 1)):
            check_count(f"inference.{name}", getattr(self, name), least)
        for name in ("token_weight", "step_size"):
            check_positive(f"inference.{name}", getattr(self, name))
        for name in ("temperature", "forgetting"):
            check_positive(f"inference.{name}", getattr(self, name), or_zero=True)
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
