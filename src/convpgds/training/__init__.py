"""Lightning modules, callbacks and the checkpoint format."""
