"""The meaning of one serialized node, in either dialect. Reading one imports nothing."""
