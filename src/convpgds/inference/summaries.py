"""Scalar summaries of a sampler's state that do not depend on the order of the filters."""

from torch import Tensor

from convpgds.inference.local import Statistics
from convpgds.model.state import Globals


def order_free_summaries(model: Globals, statistics: Statistics) -> dict[str, Tensor]:
    """For traces, R-hat and effective sample sizes."""
    v = model.factor_weights.sum(0)
    summaries = {
        "word_log_likelihood": model.filters.flatten()[statistics.cells].log().mean(),
        "factor_weight_total": v.sum(),
        "effective_filters": v.sum().square() / v.square().sum(),
    }
    if len(model.transitions):
        summaries["self_transition"] = model.transitions.diagonal(dim1=1, dim2=2).mean()
        summaries["persistence"] = model.persistence.mean()
    return summaries
