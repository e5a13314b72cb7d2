_target_: convpgds.networks.encoder.ConvRecurrentEncoder
embedding_size: 128
hidden_size: 128  # of the convolution
context_size: 64  # of each direction of the GRU
word_dropout: 0.0  # share of words that training shows the encoder as unknown
filter_response: true  # add the filters' own response to the log mean of w
