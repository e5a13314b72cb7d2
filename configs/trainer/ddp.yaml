strategy: ddp
devices: auto  # every GPU; on a CPU, give the number of processes
