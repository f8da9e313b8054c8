"""What changed between the training rows and the validation rows."""
