"""What a node is, and which classes are nodes."""
