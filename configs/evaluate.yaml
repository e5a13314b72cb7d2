# Settings come from the checkpoint, except those that you give, such as data.path=FILE or
# evaluation.sample=true. Every row of a new file is a test row, unless a column says otherwise.
defaults:
  - _self_
  - data: file
  - evaluation: default

ckpt: ???
out: null  # a folder for metrics.json
overwrite: false
backend: auto  # cpu, cuda, reference
imports: []  # modules that hold your own encoder or head
