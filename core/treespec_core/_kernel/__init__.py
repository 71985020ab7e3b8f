"""The hot loops. They work on nodes and leaves, and never see a `TreeSpec`."""
