# `convpgds explore` learns from every row, in full, and from no label.
model: {themes: auto}
data:
  split: null
  labelled: 0
  validation_share: 0
  test_share: 0
  max_tokens: 100000
