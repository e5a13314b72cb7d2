method: hybrid
link: poisson  # or bernoulli, the paper's X = (M > 0)
draw_scales: false  # draw each sentence's delta; otherwise it is 1
sweeps: 3  # collapsed local sweeps in each step

# The encoder's bound
token_weight: 25.0  # how many times each token counts
prior_gradient: false  # differentiate through the prior's shape

# Steps of the filters and transition matrices
simplex_step: tlasgr  # or cir, a draw with no clipping bias
temperature: 0.0  # of TLASGR's noise: 1 is the paper's sampler, and 0 follows the mean
step_size: 0.2  # e_1; step i takes e_1 ((20 + i) / 21)^-0.7

# The running mean, which is what gets evaluated and used
burn_in: 0  # steps that it leaves out
thinning: 4  # it takes every so many steps
forgetting: 3.0  # draw n weighs about n^forgetting, so 0 is the plain mean
chains: 1  # more run one after another, for R-hat and effective sample sizes
