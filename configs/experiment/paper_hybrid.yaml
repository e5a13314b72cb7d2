# @package _global_
# Algorithm 2 as printed. It learns no phrases; docs/model.md says why.
defaults:
  - override /inference: hybrid

start: random
text_classifier: false
word_vectors: null
data: {batch_size: 25}
model: {filter_prior: 0.05}
encoder: {filter_response: false, word_dropout: 0.0}
loss: {self_training: 0.0}
inference:
  link: bernoulli
  sweeps: 0
  token_weight: 1.0
  prior_gradient: true
  temperature: 1.0
  step_size: 1.0
