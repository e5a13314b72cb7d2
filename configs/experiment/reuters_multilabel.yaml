# @package _global_
# Reuters with all 90 classes, several to an article.
defaults:
  - override /data: reuters
  - override /loss: supervised

text_classifier: false
data: {multilabel: true}
model: {filters: 100}
loss: {adversarial: 0.3}
trainer: {max_steps: 1200, val_check_interval: 300}
