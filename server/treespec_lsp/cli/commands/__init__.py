"""One module for each subcommand, with `configure` and `run`, and the flags that they share."""
