"""What the rules are made of."""
