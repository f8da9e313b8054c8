"""Options in, one call out."""
