"""The disk: walking folders, replacing a file, and the files that ship with the package."""
