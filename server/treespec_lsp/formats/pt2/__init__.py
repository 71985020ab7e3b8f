"""A `.pt2` archive: its members, and the facts that they state."""
