"""Keys for counter-based randomness: a draw depends on its key and on nothing that ran before."""

from hashlib import blake2b
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor


def derive(key: int, *purpose: int | str) -> int:
    """A new, independent 63-bit key, such as `derive(seed, step, "tables")`."""
    if isinstance(key, DeviceKey):
        return key.child(purpose)
    text = "/".join(map(str, (key, *purpose)))
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little") >> 1


class DeviceKey:
    """Stands for a key that CUDA kernels read as they run, so that a graph can draw anew.

    It remembers the keys that were derived from it, and `set` renews them all.
    """

    def __init__(self, tensor: "Tensor", value: int = 0) -> None:
        self.tensor = tensor  # [] int64
        self.children: dict[tuple[int | str, ...], DeviceKey] = {}
        self.set(value)

    def set(self, value: int) -> None:
        self.value = value
        self.tensor.fill_(value)
        for purpose, child in self.children.items():
            child.set(derive(value, *purpose))

    def child(self, purpose: tuple[int | str, ...]) -> Any:
        if purpose not in self.children:
            self.children[purpose] = DeviceKey(self.tensor.clone(), derive(self.value, *purpose))
        return self.children[purpose]
