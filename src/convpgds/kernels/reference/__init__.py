"""Plain, vectorised PyTorch: the twin that the fast backends are tested against."""
