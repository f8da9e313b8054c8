"""Fitting, checkpoints, scoring and latency."""
