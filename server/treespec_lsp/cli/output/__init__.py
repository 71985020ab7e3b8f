"""The terminal, the file of `-o`, and a module with `render` for each `--output-format`."""
