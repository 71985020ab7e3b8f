"""A program's contract in one normal form: how to get it, print it and store it."""
