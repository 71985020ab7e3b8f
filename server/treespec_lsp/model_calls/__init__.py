"""Finds where Python code exports, saves, loads and calls a model, and with what values.

It never guesses: what the syntax does not settle is unknown, and the rules say nothing of it.
"""
