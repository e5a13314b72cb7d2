"""`interface.Kernels` in plain PyTorch, on any device."""

from convpgds.kernels.reference.chains import draw_sums, draw_tables, draw_weights, posterior_rates
from convpgds.kernels.reference.draws import crt, document_gammas, log_gamma, truncated_poisson
from convpgds.kernels.reference.recurrence import recur
from convpgds.kernels.reference.simplex import cir_step, scan_factor_weights, tlasgr_step
from convpgds.kernels.reference.sweep import infer, sweep, sweep_to_tables
from convpgds.kernels.reference.tokens import allocate, draw_posterior, token_rates

__all__ = [
    "allocate",
    "cir_step",
    "crt",
    "document_gammas",
    "draw_posterior",
    "draw_sums",
    "draw_tables",
    "draw_weights",
    "infer",
    "log_gamma",
    "posterior_rates",
    "recur",
    "scan_factor_weights",
    "sweep",
    "sweep_to_tables",
    "tlasgr_step",
    "token_rates",
    "truncated_poisson",
]
