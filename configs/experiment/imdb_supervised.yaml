# @package _global_
# IMDB with all its labels.
defaults:
  - override /data: imdb
  - override /loss: supervised

model: {filters: 64}
encoder: {word_dropout: 0.2}
loss: {adversarial: 0.5, classification_weight: 100.0}
inference: {sweeps: 2}
trainer: {max_steps: 4000, val_check_interval: 800}
