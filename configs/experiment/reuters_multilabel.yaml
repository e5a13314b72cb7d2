# @package _global_
# Reuters with all 90 classes, several to an article.
defaults:
  - override /data: reuters
  - override /loss: supervised

data: {multilabel: true}
trainer: {max_steps: 1000}
