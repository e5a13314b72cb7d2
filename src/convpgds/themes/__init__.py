"""Themes: their number, start, shares, description and edits."""
