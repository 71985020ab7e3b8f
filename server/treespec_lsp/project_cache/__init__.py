"""What rules and features may ask about the files around a document."""
