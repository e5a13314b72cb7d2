directions: 2  # chains of sentences: 2 is forward and backward, 1 forward only, 0 none
filters: 200  # K, the number of phrase topics
width: 3  # F, the words that a filter spans
concentration: 1.0  # tau0; more makes topics last longer in a document, and phrases looser
filter_prior: 0.01  # eta, the Dirichlet prior of each entry of a filter
anchor: 0.0  # about 0.3 keeps related words together: better features, looser phrases
factor_mass: 50.0  # gamma0
hyperprior: 0.1  # eps0, the shape and rate of xi, beta and delta
