"""Finds the files that may register something, and summarises what each one does."""
