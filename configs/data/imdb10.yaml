# IMDB with ten ratings; data.path is the unpacked emnlp-2015-data. Not measured.
name: imdb10
tokens: spaces
sentences: lines
