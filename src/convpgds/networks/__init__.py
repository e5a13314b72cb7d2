"""The encoder and the classification heads."""
