"""Exact conditionals of the global variables. Each draws in place."""

import torch
from torch import Tensor

from convpgds.inference.local import Statistics
from convpgds.kernels.interface import Kernels
from convpgds.kernels.keys import derive
from convpgds.kernels.records import SIMPLEX_FLOOR, Counts
from convpgds.model.state import Globals


def draw_globals(
    kernels: Kernels, model: Globals, statistics: Statistics, key: int, mean_filters: bool = False
) -> None:
    """All of them, from the whole corpus's statistics. Pi must follow v, xi and beta."""
    if mean_filters:
        set_mean_filters(model, statistics.cells)
    else:
        draw_filters(kernels, model, statistics.cells, derive(key, "D"))
    draw_shrinkage(
        kernels, model, statistics.transitions, statistics.first, statistics.exposure, key
    )
    draw_transitions(kernels, model, statistics.transitions, derive(key, "Pi"))


def filter_posterior(model: Globals, cells: Tensor) -> tuple[Counts, Tensor]:
    """D's counts, and its prior."""
    return Counts.of_cells(cells, *model.filter_matrix.shape), model.filter_prior()


def draw_filters(kernels: Kernels, model: Globals, cells: Tensor, key: int) -> None:
    """D_k ~ Dir(eta + counts) (equation 12): a CIR step that remembers nothing."""
    counts, prior = filter_posterior(model, cells)
    kernels.cir_step(model.filter_matrix, counts, prior, 1.0, prior[0], 0.0, key)


def set_mean_filters(model: Globals, cells: Tensor) -> None:
    """D_k = the mean of Dir(eta + counts): an approximation, in place of the draw."""
    matrix = model.filter_matrix.zero_()
    matrix.view(-1).index_add_(0, cells, matrix.new_ones(len(cells)))
    model.plus_filter_prior(model.filters)
    matrix.div_(matrix.sum(0)).clamp_min_(SIMPLEX_FLOOR)


def draw_transitions(kernels: Kernels, model: Globals, transitions: Tensor, key: int) -> None:
    """Pi[:, k] ~ Dir(prior + Z[:, k]) (equation 26, with xi), in logs as the prior is tiny."""
    logs = kernels.log_gamma(model.transition_prior() + transitions, key)
    model.transitions.copy_(logs.softmax(1)).clamp_min_(SIMPLEX_FLOOR)


def draw_shrinkage(
    kernels: Kernels, model: Globals, transitions: Tensor, first: Tensor, exposure: Tensor, key: int
) -> None:
    """xi, v and beta with Pi integrated out (Schein, Zhou and Wallach 2016).

    Takes Z [directions, K, K] in whole numbers, l0 [C, K] and the exposure: [C], or [C, K].
    """
    settings, v = model.settings, model.factor_weights.double()
    eps0 = settings.hyperprior

    def gamma(shapes: Tensor, name: str) -> Tensor:
        return kernels.log_gamma(shapes, derive(key, name)).exp()

    tables, r = _augment_transitions(kernels, model, transitions, key)
    diagonal = tables.diagonal(dim1=1, dim2=2)
    xi = gamma(eps0 + diagonal.sum(1), "xi") / (eps0 + (v * r).sum(1))

    shapes = settings.factor_mass / settings.filters + first.double()
    shapes += tables.sum(1) + tables.sum(2) - diagonal
    base_rates = model.factor_rate[:, None] + exposure.view(len(v), -1) + r * xi[:, None]
    v = kernels.scan_factor_weights(v, gamma(shapes, "v"), base_rates, r)

    beta = gamma(torch.full_like(xi, eps0 + settings.factor_mass), "beta") / (eps0 + v.sum(1))
    model.persistence.copy_(xi).clamp_min_(SIMPLEX_FLOOR)
    model.factor_weights.copy_(v).clamp_min_(SIMPLEX_FLOOR)
    model.factor_rate.copy_(beta)


def _augment_transitions(
    kernels: Kernels, model: Globals, transitions: Tensor, key: int
) -> tuple[Tensor, Tensor]:
    """H ~ CRT(Z, prior) [C, K, K], and r = -log Beta(prior's column sum, Z's) [C, K]."""
    if not len(transitions):
        nothing = torch.zeros_like(model.factor_weights, dtype=torch.float64)
        return nothing[:, :, None].expand(-1, -1, nothing.shape[1]), nothing
    prior, totals = model.transition_prior(), transitions.sum(1).double()
    log_prior_part = kernels.log_gamma(prior.sum(1), derive(key, "q"))
    log_count_part = kernels.log_gamma(totals.clamp_min(1), derive(key, "1 - q"))
    r = (torch.logaddexp(log_prior_part, log_count_part) - log_prior_part) * (totals > 0)
    return kernels.crt(transitions.long(), prior, derive(key, "H")).double(), r
