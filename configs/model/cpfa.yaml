directions: 0
