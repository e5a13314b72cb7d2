"""The whole model, put together from plain settings."""

from collections.abc import Iterator
from typing import Any, Self, TypeVar

from torch import Tensor, nn

from convpgds.errors import UserError
from convpgds.inference.elbo import Posterior
from convpgds.model.settings import ModelSettings
from convpgds.model.state import Globals
from convpgds.networks.encoder import Encoder
from convpgds.networks.heads import Head

Part = TypeVar("Part")


class Model(nn.Module):
    """The global variables; for the hybrid an encoder too, and with labels a head."""

    def __init__(self, state: Globals, encoder: Encoder | None, head: Head | None) -> None:
        super().__init__()
        self.globals, self.encoder, self.head = state, encoder, head

    @classmethod
    def from_config(cls, config: dict[str, Any], n_words: int, n_classes: int) -> Self:
        state = Globals(ModelSettings(**config["model"]), n_words)
        if config["inference"]["method"] != "hybrid":
            return cls(state, None, None)
        encoder = build_part(Encoder, config["encoder"], state)
        if config["loss"]["name"] == "unsupervised":
            return cls(state, encoder, None)
        return cls(
            state, encoder, build_part(Head, config["head"], state.settings.filters, n_classes)
        )


def mean_weights(posterior: Posterior) -> Tensor:
    """[N, K] the posterior mean of w, summed over layers."""
    return posterior.log_means.float().exp().sum(0)


def build_part(base: type[Part], settings: dict[str, Any], *arguments: Any) -> Part:
    """Construct the subclass of `base` that `settings["_target_"]` names.

    Settings may come from a checkpoint, so nothing is imported here: the class must already exist.
    """
    options = dict(settings)
    target = str(options.pop("_target_"))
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
