# convpgds report ckpt=runs/reviews/checkpoints/best.ckpt out=report.html
# The page quotes documents: from the training data, or from data.path=FILE.
defaults:
  - _self_
  - data: file

ckpt: ???
out: ???  # an .html file
title: Phrase topics
documents: 12  # how many to explain, up to 100
ids: null  # or the ids of those to explain, such as [r17,r204]
topic: null  # the topic that the page opens on, and that figures show; null chooses one
figures: null  # a folder in which to save the figures too
figure_format: svg  # or png, whose font lacks Chinese, Japanese and Korean
backend: auto  # cpu, cuda, reference
imports: []  # modules that hold your own encoder or head
