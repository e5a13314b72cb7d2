# 400 documents from the model's own simulator, with planted phrases. Needs no download.
defaults: [file, _self_]

name: synthetic
