"""Files and the terminal: storage, run folders, YAML, tables, progress and signals."""
