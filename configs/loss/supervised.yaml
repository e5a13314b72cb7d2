# Only the labelled documents are used.
defaults: [semi_supervised, _self_]

name: supervised
