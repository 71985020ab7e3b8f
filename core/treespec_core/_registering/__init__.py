"""Every way to make a class a node."""
