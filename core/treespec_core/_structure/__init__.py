"""`TreeSpec`, and the questions that can be asked of one or two of them."""
