# Yelp 2014; data.path is the unpacked emnlp-2015-data. Not measured.
name: yelp14
tokens: spaces
sentences: lines
