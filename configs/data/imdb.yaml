# IMDB, 25,000 / 25,000 reviews. Downloaded, unless data.path is the archive, its folder or a table.
name: imdb
