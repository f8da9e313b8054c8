"""Where among the validation rows a model is weak."""
