"""The sections of `accuracy.py`. Each has `add_arguments(parser)` and `run(options)`."""
