# 400 documents from the model's own simulator, with planted phrases. Needs no download.
name: synthetic
