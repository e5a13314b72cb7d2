# In place of themes_by_gibbs, for a large corpus or several processes.
tolerance: 0.001
inference: {method: sgmcmc, sweeps: 4, thinning: 1, background_rate: 0.25}
