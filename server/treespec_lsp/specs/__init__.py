"""Programs and their specs, tied to the text that they were read from."""
