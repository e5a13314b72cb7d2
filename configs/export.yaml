# convpgds export ckpt=runs/reviews/checkpoints/best.ckpt out=export
# Writes the filters, transition matrices and factor weights; and, for the training data or
# data.path=FILE, each sentence's weights and the counts of filter x next filter x class.
defaults:
  - _self_
  - data: file
  - evaluation: default

ckpt: ???
out: ???  # a folder
overwrite: false  # replace an export that is already in `out`
format: csv  # or parquet; the large table of sentences is always Parquet
documents: null  # a fixed random sample of at most this many; null is all, and 0 none
backend: auto  # cpu, cuda, reference
imports: []  # modules that hold your own encoder or head
