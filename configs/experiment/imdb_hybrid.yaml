# @package _global_
# IMDB without labels, by the encoder; scored by the probe.
defaults:
  - override /data: imdb
  - override /loss: unsupervised

model: {filters: 100, anchor: 1.0}
trainer: {max_steps: 300, val_check_interval: 300}
