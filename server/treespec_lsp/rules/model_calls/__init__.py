"""The rules for Python code. The records load at once, and each check only with a script."""
