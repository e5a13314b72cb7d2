# Choose a group's option as in `model=cpfa`, and set a key as in `model.filters=100`.
defaults:
  - _self_
  - data: demo  # file, imdb, reuters, elec, imdb10, yelp14, synthetic
  - model: bi_conv_pgds  # conv_pgds, cpfa
  - inference: hybrid  # sgmcmc, gibbs
  - loss: semi_supervised  # supervised, unsupervised
  - encoder: conv_recurrent
  - head: attention  # mean
  - trainer: auto  # cpu, gpu, ddp
  - evaluation: default
  - experiment: null  # a preset; see docs/results.md

out: runs/${now:%Y-%m-%d_%H-%M-%S}
seed: 0
resume: null  # a checkpoint to continue; its settings become the defaults
overwrite: false  # replace a run that is already in `out`
backend: auto  # cpu, cuda, reference

start: word_clusters  # or random: where the filters begin
word_vectors: corpus  # null; a GloVe or word2vec file; or hf:NAME for a Hugging Face model
optimizer:
  learning_rate: 0.003
  embedding_rate: 0.01  # of the word vectors
  output_rate: 0.03  # of the head's last layer; null is learning_rate
patience: 3  # stop after this many validations without a lower classification loss; null never
imports: []  # modules that hold your own encoder or head
