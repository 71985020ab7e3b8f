"""Data set indexes, and other JSON files with specs in their strings."""
