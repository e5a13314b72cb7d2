# @package _global_
# IMDB without labels, for the best features: the encoder learns from documents' halves alone.
defaults:
  - imdb_hybrid
  - _self_

data: {batch_size: 64}
model: {anchor: 3.0}
loss: {halves: 1.0, generative_weight: 0.0}
inference: {sweeps: 1}
optimizer: {learning_rate: 0.003, embedding_rate: 0.0}
trainer: {max_steps: 300, val_check_interval: 300}
