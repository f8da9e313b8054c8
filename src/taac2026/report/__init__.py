"""Results in; JSON, HTML and terminal out."""
