"""What a program takes and gives, free of text and positions, and the questions about it."""
