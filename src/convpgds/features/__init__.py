"""A sample of the corpus as bags of words, latent directions, vectors and neighbours."""
