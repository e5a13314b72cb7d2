"""The whole model, put together from its plan."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any, Self, TypeVar

import torch
from torch import Tensor, nn

from convpgds.config.plan import Plan
from convpgds.errors import UserError
from convpgds.inference.elbo import Posterior
from convpgds.model.state import Globals
from convpgds.networks.encoder import Encoder
from convpgds.networks.halves import OtherHalf
from convpgds.networks.heads import Head
from convpgds.networks.meaning import Meaning

Part = TypeVar("Part")

_GENERATOR_IN_USE = threading.RLock()


class Model(nn.Module):
    """The global variables; for the hybrid an encoder too, and with labels a head."""

    def __init__(self, state: Globals, encoder: Encoder | None, head: Head | None) -> None:
        super().__init__()
        self.globals, self.encoder, self.head = state, encoder, head
        self.other_half: OtherHalf | None = None  # for `loss.halves`
        self.meaning: Meaning | None = None  # where documents have vectors

    @classmethod
    def from_plan(cls, plan: Plan, n_words: int, n_classes: int, key: int = 0) -> Self:
        """Flat filters, and networks whose random weights follow `key`."""
        state, encoder, head = Globals(plan.model, n_words), None, None
        if plan.inference.method == "hybrid":
            with own_generator(torch.device("cpu")) as generator:
                generator.manual_seed(key)
                encoder = build_part(Encoder, plan.encoder, state)
                if plan.has_head:
                    head = build_part(Head, plan.head, plan.model.filters, n_classes)
        model = cls(state, encoder, head)
        if plan.vector_size and plan.model.leaves:
            model.meaning = Meaning(plan.vector_size, plan.model.leaves)
        if encoder is not None and plan.loss.halves:
            if (table := encoder.word_table) is None:
                raise UserError("loss.halves needs an encoder with an `embedding`. Set it to 0.")
            model.other_half = OtherHalf(plan.model.filters, table.embedding_dim)
        return model


def generator_of(device: torch.device) -> torch.Generator:
    """The global generator, which layers draw from."""
    on_gpu = device.type == "cuda"
    return torch.cuda.default_generators[device.index] if on_gpu else torch.default_generator


@contextmanager
def own_generator(device: torch.device) -> Iterator[torch.Generator]:
    """Have the global generator to ourselves, and leave it as it was."""
    generator = generator_of(device)
    with _GENERATOR_IN_USE:
        state = generator.get_state()
        try:
            yield generator
        finally:
            generator.set_state(state)


def import_modules(names: Sequence[str]) -> None:
    """Import the modules that the user named, so that their encoders and heads can be built."""
    for name in names:
        try:
            import_module(str(name))
        except (ImportError, TypeError, ValueError) as error:
            raise UserError(f"Cannot import {name!r}: {error}. Is it on PYTHONPATH?") from error


def mean_weights(posterior: Posterior) -> Tensor:
    """[N, K] the posterior mean of w, summed over layers."""
    return posterior.log_means.float().exp().sum(0)


def build_part(base: type[Part], settings: dict[str, Any], *arguments: Any) -> Part:
    """Construct the subclass of `base` that `settings["_target_"]` names.

    Settings may come from a checkpoint, so nothing is imported here: the class must already exist.
    """
    options = dict(settings)
    target = str(options.pop("_target_", None))
    known = {f"{each.__module__}.{each.__qualname__}": each for each in _subclasses(base)}
    if target not in known:
        module = target.rpartition(".")[0]
        raise UserError(
            f"{target} is not a known {base.__name__}. If you trust it, import it first, or add "
            f"'imports=[{module}]' to the command."
        )
    try:
        return known[target](*arguments, **options)
    except TypeError as error:
        raise UserError(f"Bad {base.__name__.lower()} settings: {error}") from error


def _subclasses(base: type[Part]) -> Iterator[type[Part]]:
    for child in base.__subclasses__():
        yield child
        yield from _subclasses(child)
