"""Reads Python without running it. Nothing here knows what a pytree is."""
