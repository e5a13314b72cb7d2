part: test  # or validation, while you are choosing settings
sample: false  # infer w by sampling even where there is an encoder
burn_in: 4  # local sweeps before those that are averaged
sweeps: 8
perplexity_tokens: 400000  # masked perplexity uses a fixed sample of about this many
baseline: true  # also fit TF-IDF and a linear SVM on the same labels
