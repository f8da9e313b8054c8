"""Train, judge and diagnose click and conversion models."""
