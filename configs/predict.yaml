# convpgds predict ckpt=runs/reviews/checkpoints/best.ckpt data.path=new.csv out=predictions.csv
# One row for each input row: id, label, p_<class>.., status (ok, empty, no_known_words, truncated).
# Columns are named as in training, unless you say otherwise. Labels and splits are ignored, and
# the checkpoint decides how text becomes tokens.
defaults:
  - _self_
  - data: file

ckpt: ???
out: ???  # .csv, .tsv or .parquet
backend: auto  # cpu, cuda, reference
imports: []  # modules that hold your own encoder or head
