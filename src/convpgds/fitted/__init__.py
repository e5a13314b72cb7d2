"""The checkpoint format, and inference with a fitted model."""
