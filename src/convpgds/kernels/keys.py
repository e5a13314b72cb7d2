"""Keys for counter-based randomness: a draw depends on its key and on nothing that ran before."""

from hashlib import blake2b


def derive(key: int, *purpose: int | str) -> int:
    """A new, independent 63-bit key, such as `derive(seed, step, "tables")`."""
    text = "/".join(map(str, (key, *purpose)))
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little") >> 1
