"""The types that the example specs name."""
