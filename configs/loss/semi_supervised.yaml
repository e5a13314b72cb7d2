# All documents teach the topics, and those with labels the head. Needs no labels at all.
name: semi_supervised
