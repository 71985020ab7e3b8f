"""Snapshots: the registries of a real process, in a file."""
