"""The records that sources yield, and the readers that several of them share."""
