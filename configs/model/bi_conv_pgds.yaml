directions: 2
