# Your own documents: a table, a text file or a folder. See docs/data.md.
name: file
path: null
encoding: utf-8

# Columns, by name; or by number, from 1, in a file with no header. null ignores one.
text: text
label: label  # a blank cell is an unlabelled document
id: id
split: split
multilabel: false  # several labels a document
label_separator: null  # between several labels, by default ";"; implies multilabel
paragraphs: false  # in a text file, a document is a paragraph and not a line
extra_unlabelled: false  # also read the 50,000 unlabelled reviews in IMDB's archive

# Tokens
lowercase: true
tokens: words  # or spaces, for text that is already split
sentences: punctuation  # or lines, for a sentence a line
stop_words: null  # english, or a list
max_tokens: 10000  # the rest of a document is cut, and that is reported
max_sentence_tokens: 128  # a longer sentence becomes several
vocabulary_size: 30000  # the unknown word included
min_count: null  # null is 2, or 1 in a tiny corpus

# Parts
min_tokens: 0  # leave shorter documents out of every part
documents: null  # train on at most this many, counting any held out for validation
labelled: null  # keep only this many labels, validation's included
validation_share: 0.1  # of train, unless the split column marks a validation part
validation_documents: 2000  # at most
test_share: 0.2  # without a split column
test_documents: null  # at most

batch_size: null  # null chooses one
workers: null  # processes that tokenise; null is one a core, up to 8
