"""The generative model: priors, global state, likelihood and simulator."""
