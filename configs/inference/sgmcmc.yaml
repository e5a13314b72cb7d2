defaults: [hybrid, _self_]

method: sgmcmc
sweeps: 5
thinning: 1
