"""Where a fit begins: word vectors, clusters, background words and the teacher."""
