"""Analysis of serialized treespecs."""
