"""Threaded, vectorised Numba kernels."""
