# @package _global_
# Not measured: IMDB's settings on this data.
defaults:
  - imdb_sgmcmc
  - override /data: imdb10
  - _self_
