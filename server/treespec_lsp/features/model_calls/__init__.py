"""What the editor shows in Python files. Away from models and registered classes, nothing."""
