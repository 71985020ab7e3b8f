"""The files of JAX and of its libraries. They hold trees, but no serialized treespec."""
