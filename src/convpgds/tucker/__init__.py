"""Sparse Poisson Tucker decomposition with the convolution-closed hurdle motif."""
