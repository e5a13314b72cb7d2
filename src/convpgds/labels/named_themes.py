"""The start of themes that labels or seeds name, beside any free ones."""

import numpy as np
import torch
from torch import Tensor

from convpgds.config.run import RunSettings
from convpgds.labels.seeds import find_seeds
from convpgds.labels.spreading import spread
from convpgds.labels.supervision import gather_guides
from convpgds.model.state import Globals
from convpgds.text import Corpus
from convpgds.themes.background import find_background
from convpgds.themes.start import check_size, start_at

SEED_PRIOR = 1.0  # pseudo-counts of a seed in its theme, for each document that holds it


def start_guided(model: Globals, settings: RunSettings, corpus: Corpus, key: int) -> Tensor:
    """As `themes.start_themes`. Theme m is the m-th of `settings.guided_themes`."""
    guides, n_themes = gather_guides(settings, corpus), model.settings.themes
    if n_free := n_themes - guides.hits.shape[1]:
        check_size(guides.pieces, n_themes)
    n_classes = len(corpus.codebook.classes)
    has_others = settings.tie_themes and n_themes > n_classes
    classes = spread(guides.of_classes(n_classes)) if has_others else None
    memberships = spread(guides, n_free, key, classes=classes)
    background = find_background(guides.pieces.counts, memberships, guides.pieces.focus())
    background[guides.seed_words] = False
    return start_at(model, corpus, guides.pieces, memberships, background, key)


def add_seed_prior(model: Globals, settings: RunSettings, corpus: Corpus) -> None:
    """Keep each seed in its theme, however long the run. A checkpoint does not hold this."""
    names, owners = (
        settings.guided_themes(corpus.codebook.classes),
        model.theme_of_filter.cpu().numpy(),
    )
    counts = np.zeros((len(model.filters), 1, len(owners)), np.float32)
    for seed in find_seeds(settings.seed_words, corpus):
        own = owners == names.index(seed.theme)
        cells = own.sum() * model.settings.width
        counts[seed.word, 0, own] += SEED_PRIOR * len(seed.documents) / cells
    model.add_to_filter_prior(torch.from_numpy(counts))
