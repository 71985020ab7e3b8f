"""One module for each group of requests. A handler only converts records and positions."""
