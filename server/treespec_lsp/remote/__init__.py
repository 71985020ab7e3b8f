"""Files that a user names by URL. Nothing else in the package opens a connection."""
