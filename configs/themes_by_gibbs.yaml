# Themes start near their answer, so a few sweeps fit them. A head, or a method that the user
# names, takes the place of this.
tolerance: 0.015
inference:
  method: gibbs
  sweeps: 2
  burn_in: 4
  thinning: 1
  forgetting: 0.0
  mean_filters: true
  background_rate: 0.25
trainer: {max_steps: 40, val_check_interval: 100, log_every_n_steps: 1}
