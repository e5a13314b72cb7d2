# convpgds embed ckpt=runs/reviews/checkpoints/best.ckpt data.path=new.csv out=embeddings.parquet
# One row for each input row: id, topic_<k>.. (proportions, which sum to 1) and status.
# The data is read as `convpgds predict` reads it. evaluation.sample=true bypasses the encoder.
defaults:
  - _self_
  - data: file
  - evaluation: default

ckpt: ???
out: ???  # .parquet, .csv or .tsv
backend: auto  # cpu, cuda, reference
imports: []  # modules that hold your own encoder or head
