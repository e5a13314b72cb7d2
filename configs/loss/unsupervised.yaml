# No label reaches the model. If there are labels, a linear probe is fitted afterwards.
defaults: [semi_supervised, _self_]

name: unsupervised
