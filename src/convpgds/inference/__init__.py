"""Samplers and the ELBO, on plain tensors."""
