"""What the server remembers: open documents, projects and their Python files."""
