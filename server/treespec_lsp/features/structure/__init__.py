"""What the structure view and the comparison view show."""
