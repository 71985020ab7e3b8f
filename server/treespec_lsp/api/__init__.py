"""`signature` and `diff` for Python callers. The package `treespec_lsp` exports their names."""
