# @package _global_
# IMDB with all its labels.
defaults:
  - override /data: imdb
  - override /loss: supervised

model: {filters: 64}
encoder: {word_dropout: 0.2}
trainer: {max_steps: 1500, val_check_interval: 300}
