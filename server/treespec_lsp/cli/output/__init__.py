"""The terminal, and a module with `render(report, paint)` for each `--output-format`."""
