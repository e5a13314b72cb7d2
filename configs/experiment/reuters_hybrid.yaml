# @package _global_
# Single-label Reuters without labels, by the encoder; scored by the probe.
defaults:
  - override /data: reuters
  - override /loss: unsupervised

model: {anchor: 0.3}
trainer: {max_steps: 400, val_check_interval: 400}
