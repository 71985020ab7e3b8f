"""Writes a script that loads a model and calls it. Text from the model's file stays a literal."""
