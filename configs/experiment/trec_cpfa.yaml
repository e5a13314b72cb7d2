# @package _global_
# TREC's one-sentence questions without labels; data.path is a table with text, label and split.
defaults:
  - override /data: file
  - override /model: cpfa
  - override /inference: gibbs
  - override /loss: unsupervised

model: {filter_prior: 0.001}
inference: {link: poisson, draw_scales: false}
evaluation: {sweeps: 200}
