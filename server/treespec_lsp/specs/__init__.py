"""A contract tied to the JSON text that it was read from."""
