"""The connection to the editor, what the editor can do, and how it counts columns."""
