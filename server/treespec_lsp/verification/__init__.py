"""Holds each model that the settings list to its target and to its baseline."""
