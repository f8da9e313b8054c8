"""The exported functions, one for each command."""
