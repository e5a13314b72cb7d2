# Yelp 2014; data.path is the unpacked emnlp-2015-data. Not measured.
defaults: [file, _self_]

name: yelp14
tokens: spaces
sentences: lines
