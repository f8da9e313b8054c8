"""Rows and scores in, results and findings out."""
