"""Going on from a fitted model with new documents, and none of the old ones."""
