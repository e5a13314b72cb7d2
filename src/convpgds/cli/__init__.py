"""Commands: a config in, one call, files out."""
