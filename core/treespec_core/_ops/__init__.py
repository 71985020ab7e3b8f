"""The `tree_*` functions, and `treespec_diff`."""
