# @package _global_
# IMDB with 500 labels in all, validation's included.
defaults:
  - override /data: imdb
  - override /loss: semi_supervised

text_classifier: false
data: {labelled: 500}
model: {filters: 64}
encoder: {word_dropout: 0.2}
loss: {adversarial: 0.5}
trainer: {max_steps: 800, val_check_interval: 400}
