"""Documents and results as files and clipboard text."""
