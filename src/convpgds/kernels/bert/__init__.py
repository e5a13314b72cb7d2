"""Compiled loops for the 8-bit sentence encoder. They have a cache of their own."""
