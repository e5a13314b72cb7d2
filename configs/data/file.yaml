# Your own documents: a table, a text file or a folder. See docs/data.md.
name: file
