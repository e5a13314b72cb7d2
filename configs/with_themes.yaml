# What any model with themes takes, where the user has not chosen.
model: {filter_prior: 0.03, theme_prior: 0.05}
evaluation: {burn_in: 2, sweeps: 8}
