# All documents teach the topics, and those with labels the head. Needs no labels at all.
name: semi_supervised
generative_weight: 1.0  # of the negative ELBO, for each token
classification_weight: 30.0  # of the cross-entropy, for each document
self_training: 1.0  # weight of a teacher's guesses for unlabelled documents; 0 does without
adversarial: 0.0  # how far training moves each document's word vectors against its label
class_weights: null  # or balanced
