"""The page of a tensor fit."""
