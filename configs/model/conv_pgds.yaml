directions: 1
