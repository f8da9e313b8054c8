"""Tables of scores, and matching their rows to each other and to data."""
