# @package _global_
# IMDB without labels, by the encoder; scored by the probe.
defaults:
  - override /data: imdb
  - override /loss: unsupervised

model: {filters: 100, anchor: 1.0, concentration: 4.0}
inference: {token_weight: 300.0}
# Keeps w near the filters' own response: a closer fit of the bound makes worse features.
optimizer: {learning_rate: 0.0003, embedding_rate: 0.001}
trainer: {max_steps: 250, val_check_interval: 250}
