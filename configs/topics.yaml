ckpt: ???
out: null  # a .json file for every topic; null prints the heaviest
top: 30  # how many to print
imports: []  # modules that hold your own encoder or head
