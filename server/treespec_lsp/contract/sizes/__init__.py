"""Symbolic sizes and the conditions on them. Their text is parsed, and never run."""
