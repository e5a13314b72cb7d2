"""A small world with known phrases in a known order: `data=synthetic`, and recovery tests."""

from collections.abc import Iterator

import numpy as np
import torch

from convpgds.model.settings import ModelSettings
from convpgds.model.simulate import draw_text, draw_weights
from convpgds.model.state import Globals

# Each phrase is a filter; a slash separates the words that one column may hold.
PHRASES = {
    "cooking": (
        "chop/slice fresh/ripe onions/tomatoes",
        "heat/warm olive/sesame oil",
        "stir/whisk very gently/briskly",
        "serve/garnish with rice/parsley",
    ),
    "sailing": (
        "raise/hoist both sails/flags",
        "catch/follow northern/steady winds",
        "reach/enter calm/sheltered harbours",
        "drop/lower heavy/iron anchors",
    ),
}
_COLUMNS = [phrase.split() for phrases in PHRASES.values() for phrase in phrases]
WORDS = sorted({word for phrase in _COLUMNS for column in phrase for word in column.split("/")})


def planted_globals() -> Globals:
    """A forward chain in which each phrase mostly leads to the next one of its class."""
    state = Globals(ModelSettings(directions=1, filters=len(_COLUMNS)), len(WORDS))
    state.filters.fill_(1e-4)
    for k, phrase in enumerate(_COLUMNS):
        for f, column in enumerate(phrase):
            choices = [WORDS.index(word) for word in column.split("/")]
            state.filters[choices, f, k] = 1 / len(choices)
    state.filters /= state.filters.sum((0, 1))
    cycles = [torch.eye(len(phrases)).roll(1, 0) for phrases in PHRASES.values()]
    state.transitions[0] = 0.9 * torch.block_diag(*cycles) + 0.1 / len(_COLUMNS)
    return state


def planted_documents(n_documents: int, seed: int) -> Iterator[tuple[str, str]]:
    """Pairs of text and class. A document's first sentence draws on its class's phrases alone."""
    rng, state = np.random.default_rng(seed), planted_globals()
    owners = [name for name, phrases in PHRASES.items() for _ in phrases]
    for _ in range(n_documents):
        label = str(rng.choice(list(PHRASES)))
        state.factor_weights[0] = torch.tensor([0.06 * (owner == label) for owner in owners])
        lengths = [rng.integers(6, 16, rng.integers(3, 8)).tolist()]
        batch = draw_text(state.filters, draw_weights(state, lengths, rng), lengths, rng)
        sentences = [[WORDS[word] for word in each] for each in batch.words.split(lengths[0])]
        yield " ".join(f"{' '.join(words).capitalize()}." for words in sentences), label
