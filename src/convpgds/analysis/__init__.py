"""Metrics, phrases, explanations, plots and reports."""
