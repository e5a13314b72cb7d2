# @package _global_
# Single-label Reuters without labels, by sampling; scored by the probe.
defaults:
  - override /data: reuters
  - override /inference: sgmcmc
  - override /loss: unsupervised

model: {anchor: 0.3}
evaluation: {sweeps: 16}
