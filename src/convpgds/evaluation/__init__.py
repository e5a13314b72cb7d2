"""Scores from arrays, and the linear models that a fit is compared with."""
