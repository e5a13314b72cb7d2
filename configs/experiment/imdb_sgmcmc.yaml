# @package _global_
# IMDB without labels, by sampling; scored by the probe.
defaults:
  - override /data: imdb
  - override /inference: sgmcmc
  - override /loss: unsupervised

model: {filters: 100, anchor: 1.0, concentration: 8.0}
inference: {step_size: 0.3}
evaluation: {sweeps: 48}
trainer: {max_steps: 250, val_check_interval: 250}
