"""What cells say: their types, and the times, labels and keys that they stand for."""
