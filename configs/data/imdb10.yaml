# IMDB with ten ratings; data.path is the unpacked emnlp-2015-data. Not measured.
defaults: [file, _self_]

name: imdb10
tokens: spaces
sentences: lines
