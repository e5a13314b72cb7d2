# Reuters-21578 (ApteMod), articles with one label; data.multilabel=true gives all 90 classes.
# Downloaded, unless data.path is the archive, its folder or a Parquet file.
name: reuters
