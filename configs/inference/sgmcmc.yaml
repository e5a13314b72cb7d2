method: sgmcmc
sweeps: 5
step_size: 0.5
thinning: 1
