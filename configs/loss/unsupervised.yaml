# No label reaches the model. If there are labels, a linear probe is fitted afterwards.
name: unsupervised
