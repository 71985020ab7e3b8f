"""Text and places in it: encodings, lines, escapes and JSON. Nothing here knows of treespecs."""
