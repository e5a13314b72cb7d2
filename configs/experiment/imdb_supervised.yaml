# @package _global_
# IMDB with all its labels. More words, or more passes, learn the training films by heart.
defaults:
  - override /data: imdb
  - override /loss: supervised

text_classifier: false
data: {vocabulary_size: 10000, batch_size: 50}
model: {filters: 64}
encoder: {word_dropout: 0.05}
loss: {adversarial: 0.15}
inference: {sweeps: 1}
optimizer: {embedding_rate: 0.003}
trainer: {max_steps: 900, val_check_interval: 300}
