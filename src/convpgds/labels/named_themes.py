"""The start of themes that labels or seeds name, beside any free ones."""

import numpy as np
import torch
from torch import Tensor

from convpgds.labels.supervision import Supervision
from convpgds.model.state import Globals
from convpgds.networks.assembly import Model
from convpgds.themes.start import check_size, start_at

SEED_PRIOR = 1.0  # pseudo-counts of a seed in its theme, for each document that holds it


def start_named_themes(model: Model, supervision: Supervision, key: int) -> Tensor:
    """As `start_themes`. Theme m is the m-th of `supervision.names`."""
    sample, n_themes = supervision.sample, model.globals.settings.themes
    if n_themes > len(supervision.names):
        check_size(sample, n_themes, "themes")
    seeds = [seed.word for seed in supervision.seeds if len(seed.documents)]
    return start_at(model, sample, supervision.memberships(n_themes, key), seeds, key)


def add_seed_prior(model: Globals, supervision: Supervision) -> None:
    """Keep each seed in its theme, however long the run. A checkpoint does not hold this."""
    owners = model.theme_of_filter.cpu().numpy()
    if model.settings.subthemes:
        owners = np.where(owners < 0, -1, model.theme_of_subtheme.cpu().numpy()[owners])
    counts = np.zeros((len(model.filters), 1, len(owners)), np.float32)
    for seed in supervision.seeds:
        own = owners == supervision.names.index(seed.theme)
        cells = own.sum() * model.settings.width
        counts[seed.word, 0, own] += SEED_PRIOR * len(seed.documents) / cells
    model.add_to_filter_prior(torch.from_numpy(counts))
