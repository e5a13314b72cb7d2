method: gibbs
link: bernoulli
draw_scales: true
sweeps: 1
burn_in: 100
thinning: 1
forgetting: 0.0
