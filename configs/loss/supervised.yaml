# Only the labelled documents are used.
name: supervised
