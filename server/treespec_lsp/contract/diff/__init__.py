"""Tells whether the calls of an old program still work with a new one, and for whom."""
